package input

import (
	"fmt"
	"strings"
	"sync"
)

// nicknames has other names for keys and for the words in their names, as browsers, SDL and keycaps spell them.
var nicknames = map[string][]string{
	"escape": {"esc"}, "enter": {"return"}, "delete": {"del"}, "insert": {"ins"}, "backspace": {"bksp"},
	"pageup": {"pgup"}, "pagedown": {"pgdn", "pgdown"}, "capslock": {"caps"}, "printscreen": {"print", "prtsc", "prtscn"},
	"space": {"spacebar"}, "pause": {"break"}, "contextmenu": {"menu", "apps"},
	"control": {"ctrl"}, "alt": {"option", "opt"}, "altright": {"altgr"},
	"meta":      {"cmd", "command", "super", "win", "windows", "gui", "os"},
	"backquote": {"`", "~", "grave", "backtick", "tilde"}, "minus": {"-", "dash"}, "equal": {"=", "equals"},
	"bracketleft": {"[", "leftbracket"}, "bracketright": {"]", "rightbracket"}, "backslash": {`\`}, "semicolon": {";"},
	"quote": {"'", "apostrophe"}, "comma": {","}, "period": {".", "dot"}, "slash": {"/"},
	"add": {"+", "plus"}, "subtract": {"-", "minus"}, "multiply": {"*"}, "divide": {"/"}, "decimal": {".", "period"},
	"mouseleft": {"lmb", "leftmouse", "leftclick", "mouse1"}, "mouseright": {"rmb", "rightmouse", "rightclick", "mouse2"},
	"mousemiddle": {"mmb", "middlemouse", "middleclick", "mouse3"}, "mouseback": {"mouse4"}, "mouseforward": {"mouse5"},
	"padleftbumper": {"lb"}, "padrightbumper": {"rb"}, "padlefttrigger": {"lt"}, "padrighttrigger": {"rt"},
}

// spellings has each way to write a key, folded.
var spellings = sync.OnceValue(func() map[string]Key {
	keys := map[string]Key{}
	spell := func(word string) []string { return append([]string{word}, nicknames[word]...) }
	for k := KeyA; k < keyCount; k++ {
		name := fold(k.String())
		names := append(spell(name), "key"+name)
		for _, rule := range []struct {
			first, last Key
			prefix      string
			others      []string
		}{
			{Key0, Key9, "", []string{"digit"}}, {KeyUp, KeyRight, "", []string{"arrow"}},
			{KeyNumpad0, KeyNumpadEqual, "numpad", []string{"numpad", "num", "kp", "keypad"}},
			{PadA, PadHome, "pad", []string{"gamepad"}}, {PadUp, PadRight, "pad", []string{"dpad"}},
			{LeftStickLeft, RightStickDown, "", []string{"pad"}},
		} {
			for _, prefix := range rule.others {
				for _, rest := range spell(strings.TrimPrefix(name, rule.prefix)) {
					if k >= rule.first && k <= rule.last {
						names = append(names, prefix+rest)
					}
				}
			}
		}
		if k >= KeyUp && k <= KeyRight {
			names = append(names, name+"arrow")
		} else if k >= KeyShiftLeft && k <= KeyMetaRight {
			side := [2]string{"left", "right"}[(k-KeyShiftLeft)%2]
			for _, word := range spell(strings.TrimSuffix(name, side)) {
				names = append(names, word+side, side+word, side[:1]+word, word+side[:1])
			}
		}
		for _, name := range names {
			keys[name] = k
		}
	}
	return keys
})

// fold drops case, and what may stand between a name's words.
func fold(name string) string {
	if name = strings.ToLower(strings.TrimSpace(name)); len(name) > 1 {
		name = gaps.Replace(name[:len(name)-1]) + name[len(name)-1:] // the last may be the minus key
	}
	return name
}

var gaps = strings.NewReplacer(" ", "", "_", "", "-", "")

// ParseKey returns the key with the given name. Case and the gaps between words do not matter, and the usual other
// spellings are known: "Esc", "Ctrl", "Left Shift", "ArrowUp", "KeyW", "Digit1", "[".
func ParseKey(name string) (Key, error) {
	if k, ok := spellings()[fold(name)]; ok {
		return k, nil
	}
	return 0, fmt.Errorf("input: %w", errNoKey(name))
}

func errNoKey(name string) error {
	return fmt.Errorf("no key is named %q (names look like W, 7, F1, Up, Space, Ctrl, MouseLeft, PadA and LeftStickUp)", name)
}
