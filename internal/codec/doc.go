// Package codec turns batches of plain Go values into canonical bytes and back.
//
// [For] compiles a type once, by reflection, into a short list of operations.
// Equal values give equal bytes: padding, map order and addresses never reach
// the output, so the bytes can be hashed and compared. A type that cannot be
// written whole is refused with the path of the field at fault.
//
// A [Layout] describes the bytes without the Go type. It can be stored beside
// them, compared with another program's, and used to convert to and from JSON.
//
// # Encoding
//
// A batch is its values one after another; the count is kept elsewhere.
//
//	bool             one byte, 0 or 1
//	numbers          little-endian, at their full width
//	string           uvarint length, bytes
//	array, struct    elements or fields in order; one zero byte if there are none
//	slice            uvarint 0 for nil, else length+1; elements
//	map              as a slice of key and value, sorted by their bytes
//	pointer          0 for nil, else 1 and the value
//	time.Time        int64 Unix seconds, uint32 nanoseconds, int32 zone offset, zone name
//	text, binary     as a string
//
// Blank fields, and fields tagged `framerail:"-"`, are left out and decode as
// zero. A type whose fields cannot be written, but which implements both halves
// of the text or binary interfaces of package encoding, is written by its own
// methods; netip.Addr is one.
//
// Every value takes at least one byte, so the memory that decoding can be made
// to allocate is proportional to its input.
package codec
