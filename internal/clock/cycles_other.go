//go:build !(linux && amd64)

package clock

func hasCounter() bool { return false }

func cycles() int64 { return 0 }
