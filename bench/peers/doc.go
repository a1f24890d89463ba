// Package peers compares Framerail with other libraries on the same workloads.
package peers
