// Package remote compares pipeline/remote with bare NATS, between real processes
// on loopback. It is apart from package peers so that those benchmarks do not link NATS.
//
//	go run -C bench/peers ./compare -package remote
package remote
