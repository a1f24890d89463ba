// Package docs holds the manual, and tests that keep it true.
package docs
