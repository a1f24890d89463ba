// Package report holds a measured [Run], and writes it for people and for other tools.
//
// Package bench makes a Run, and [Read] loads one that [Run.WriteJSON] saved. Every
// other form is made from the Run alone, so a saved run loses nothing:
//
//   - [Run.WriteText]: the latency table
//   - [Run.WriteHTML]: one self-contained page
//   - [Run.WriteTrace]: a timeline for Perfetto
//   - [Run.WriteCSV]: frame times
//   - [Run.WriteDOT] and [Run.WriteMermaid]: the plan as a graph
//
// In JSON every duration is a whole number of nanoseconds.
package report
