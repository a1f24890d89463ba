package core

// KeepLastRead makes the stage's newest reader one that ReadKept would have made.
func (s *Stage) KeepLastRead() { s.readers[len(s.readers)-1].Kept = true }
