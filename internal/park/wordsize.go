//go:build 386 || arm || mips || mipsle

package park

// On these systems a 64-bit atomic that is not aligned panics, and the queues and the pool are full of them.
// A build that fails with this text is kinder than a program that crashes in its first frame.
const _ int = "Framerail needs a 64-bit system; build with GOARCH=amd64 or GOARCH=arm64"
