// Package stress holds one test, of the features together: rooms that load groups, save,
// record, recover and play online, while their processes are killed, stalled and out of disk.
//
//	go test ./internal/stress -race -v -stress 10m
package stress
