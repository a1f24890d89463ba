//go:build (!unix && !windows) || aix

package journal

import "os"

func heldByOther(*os.File) bool { return false }
func unlock(*os.File)           {}
