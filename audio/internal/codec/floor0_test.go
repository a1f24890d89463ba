package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os/exec"
	"testing"

	"github.com/framerail/framerail/audio/internal/vorbis"
)

type bitWriter struct {
	data []byte
	used int
}

// put takes pairs of a width and a value.
func (w *bitWriter) put(fields ...int) {
	for ; len(fields) > 0; fields = fields[2:] {
		for bit := range fields[0] {
			if w.used%8 == 0 {
				w.data = append(w.data, 0)
			}
			w.data[len(w.data)-1] |= byte(fields[1]>>bit&1) << (w.used % 8)
			w.used++
		}
	}
}

// book writes a codebook of 16 vectors, each a lattice point of least + 0 to 3 steps, in 1024ths.
func (w *bitWriter) book(least, step, cumulative int) {
	w.put(24, 0x564342, 16, 2, 24, 16, 2, 0)
	for range 16 {
		w.put(5, 3)
	}
	w.put(4, 1, 21, max(least, -least), 10, 778, 1, least>>20&1, 21, step, 10, 778, 1, 0, 4, 1, 1, cumulative, 2, 0, 2, 1, 2, 2, 2, 3)
}

// oldStream makes the packets of mono noise with floor 0, which no encoder of today writes.
func oldStream(order int, seed uint64) [][]byte {
	id, setup := bitWriter{data: []byte("\x01vorbis")}, bitWriter{data: []byte("\x05vorbis")}
	id.put(32, 0, 8, 1, 32, 22050, 32, 0, 32, 0, 32, 0, 4, 7, 4, 10, 1, 1)
	gap := 3000 / (order + 1)
	setup.put(8, 3)
	setup.book(gap*17/20, gap/10, 1)
	setup.book(gap*18/20, gap/16, 1)
	setup.book(-150, 100, 0)
	setup.put(24, 0x564342, 16, 1, 24, 2, 2, 0, 5, 0, 5, 0, 4, 0) // for the residue's classes
	setup.put(6, 0, 16, 0)
	setup.put(6, 0, 16, 0, 8, order, 16, 22050, 16, 64+50*order, 6, 8, 8, 40, 4, 1, 8, 0, 8, 1) // the floor
	setup.put(6, 0, 16, 1, 24, 0, 24, 512, 24, 15, 6, 1, 8, 3, 4, 1, 4, 1, 8, 2, 8, 2)          // the residue
	setup.put(6, 0, 16, 0, 4, 0, 24, 0, 6, 1, 1, 0, 32, 0, 8, 0, 1, 1, 32, 0, 8, 0, 1, 1)       // the mapping, and two modes
	packets := [][]byte{id.data, []byte("\x03vorbis\x00\x00\x00\x00\x00\x00\x00\x00\x01"), setup.data}
	r := rand.New(rand.NewPCG(seed, 0))
	long := r.Uint64()
	for i := 1; i < 40; i++ {
		var p bitWriter
		if p.put(1, 0, 1, int(long>>i&1)); long>>i&1 == 1 {
			p.put(1, int(long>>(i-1)&1), 1, int(long>>(i+1)&1))
		}
		p.put(8, min(i%9, 1)*(1+r.IntN(40)), 2, r.IntN(2))
		for range 170 {
			p.put(8, r.IntN(256))
		}
		packets = append(packets, p.data)
	}
	return packets
}

func pageOf(packet []byte, number, flags, position int) []byte {
	page, _ := binary.Append([]byte{'O', 'g', 'g', 'S', 0, byte(flags)}, binary.LittleEndian, []uint32{uint32(position), 0, 1, uint32(number), 0})
	page = append(append(page, 1, byte(len(packet))), packet...)
	binary.LittleEndian.PutUint32(page[22:], newCRC(32, 0x04c11db7).of(page))
	return page
}

func TestFloor0DecodesAsInLibvorbis(t *testing.T) {
	if _, err := exec.LookPath("sox"); err != nil {
		t.Skip("sox is not installed")
	}
	for _, order := range []int{1, 2, 7, 12, 19, 20} {
		packets := oldStream(order, uint64(order))
		d, err := vorbis.NewDecoder(packets[0], packets[2])
		if err != nil {
			t.Fatal(err)
		}
		var got []float32
		var file []byte
		for i, packet := range packets {
			samples, err := d.Decode(packet)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, samples...)
			file = append(file, pageOf(packet, i, map[int]int{0: 2, len(packets) - 1: 4}[i], len(got))...)
		}
		sox := exec.CommandContext(t.Context(), "sox", "-t", "ogg", "-", "-t", "s16", "-L", "-")
		sox.Stdin = bytes.NewReader(file)
		raw, err := sox.Output()
		if err != nil || len(raw) != 2*len(got) {
			t.Fatalf("order %d: %d samples, and %d for libvorbis: %v", order, len(got), len(raw)/2, err)
		}
		audible := 0
		for i, x := range got {
			want := float64(int16(binary.LittleEndian.Uint16(raw[2*i:]))) / (1 << 15)
			if math.Abs(min(max(float64(x), -1), 1)-want) > 1.5/(1<<15) {
				t.Fatalf("order %d: sample %d is %v, want %v", order, i, x, want)
			}
			if math.Abs(want) > 0.001 && math.Abs(want) < 0.99 {
				audible++
			}
		}
		if audible < len(got)/4 {
			t.Errorf("order %d: only %d of %d samples are audible and not clipped", order, audible, len(got))
		}
	}
}
