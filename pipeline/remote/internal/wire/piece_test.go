package wire

import "testing"

// FuzzPieces requires that a message cut anywhere is joined again, also when a piece
// is lost and the rest is sent again, and that no stray makes one over the limit.
func FuzzPieces(f *testing.F) {
	f.Add([]byte("a message"), uint8(2), uint8(1), Piece{ID: 1, Size: 5, Data: []byte("other")}.Append(nil))
	f.Fuzz(func(t *testing.T, message []byte, size, lost uint8, stray []byte) {
		send := func(to *Assembler, from, step, skipped int) (joined []byte) {
			for ; from < len(message) && joined == nil; from += step {
				piece, _ := ParsePiece(Piece{1, int64(len(message)), int64(from), message[from:min(from+step, len(message))]}.Append(nil))
				if from/step != skipped {
					joined, _ = to.Add(piece, len(message), new(Spare))
				}
			}
			return joined
		}
		var mended, strayed Assembler
		joined := send(&mended, 0, int(size)+1, int(lost))
		if joined == nil {
			joined = send(&mended, max(mended.Has(1)-1, 0), 3, -1)
		}
		if string(joined) != string(message) {
			t.Fatalf("got %q", joined)
		}
		send(&strayed, 0, int(size)+1, int(lost))
		if piece, ok := ParsePiece(stray); ok {
			if got, _ := strayed.Add(piece, len(message), new(Spare)); len(got) > len(message) {
				t.Fatalf("got %q", got)
			}
		}
	})
}
