package remote

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// Secret is a password that formatting, logging and JSON all hide.
type Secret struct{ text *string } // behind a pointer, which fmt does not follow inside a struct

// NewSecret wraps a password.
func NewSecret(password string) Secret { return Secret{&password} }

// Reveal returns the password.
func (s Secret) Reveal() string {
	if s.text == nil {
		return ""
	}
	return *s.text
}

// Format prints a placeholder.
func (Secret) Format(f fmt.State, _ rune) { io.WriteString(f, "(secret)") } //nolint:errcheck // fmt keeps the error

// LogValue returns a placeholder.
func (Secret) LogValue() slog.Value { return slog.StringValue("(secret)") }

// Credentials are a name and its password. Names form a tree:
//
//	""                   the key: every server
//	"*"                  a Hub, which speaks for any server
//	"game"               one server
//	"game.players"       one role of it, for a multiplexer
//	"game.players.alice" one client
//	"game.units.physics" one unit
//
// Each password is derived from the one above it. So credentials can issue and
// check those below them, and say nothing of those beside or above.
type Credentials struct {
	Name     string
	Password Secret
}

// NewKey returns the root of a new tree of credentials.
func NewKey() Credentials { return Credentials{Password: NewSecret(rand.Text() + rand.Text())} }

// LocalKey returns the user's own key, and makes it if there is none. Processes
// that are given no credentials use it, so only that user's can join each other.
// It is the file framerail/key.json in [os.UserConfigDir].
func LocalKey() (Credentials, error) {
	folder, err := os.UserConfigDir()
	if err != nil {
		return Credentials{}, fmt.Errorf("remote: there is nowhere to keep the local key (give credentials instead): %w", err)
	}
	path := filepath.Join(folder, "framerail", "key.json")
	key, err := ReadCredentials(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return key, fmt.Errorf("remote: making the local key: %w", err)
	}
	// A link appears whole or not at all, so processes that start together agree on one key.
	draft := path + "." + rand.Text()
	if err := NewKey().WriteFile(draft); err != nil {
		return key, err
	}
	defer os.Remove(draft)
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return key, fmt.Errorf("remote: making the local key: %w", err)
	}
	return ReadCredentials(path)
}

// Issue returns the credentials for a name that is c's own or lies below it.
func (c Credentials) Issue(name string) (Credentials, error) {
	parts, err := wire.SplitName(name)
	if err != nil {
		return Credentials{}, err
	}
	if c.Password.Reveal() == "" {
		return Credentials{}, errors.New("remote: credentials with no password can issue nothing (start from NewKey)")
	}
	if c.Name != "" {
		if !strings.HasPrefix(name+".", c.Name+".") {
			return Credentials{}, fmt.Errorf("remote: the credentials of %q cannot issue %q, which is not below it", c.Name, name)
		}
		parts = parts[strings.Count(c.Name, ".")+1:]
	}
	password := c.Password.Reveal()
	for _, part := range parts {
		mac := hmac.New(sha256.New, []byte(password))
		mac.Write([]byte(part))
		password = hex.EncodeToString(mac.Sum(nil))
	}
	return Credentials{name, NewSecret(password)}, nil
}

// orLocal fills in a missing password from the local key.
func (c Credentials) orLocal() (Credentials, error) {
	if c.Password.Reveal() != "" {
		return c, nil
	}
	key, err := LocalKey()
	if err != nil {
		return c, err
	}
	return key.Issue(c.Name)
}

type credentialsFile struct {
	Name     string `json:"name"`
	Password string `json:"password"`
}

// WriteFile saves the credentials in a new file that only its owner can read.
func (c Credentials) WriteFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = errors.Join(json.NewEncoder(file).Encode(credentialsFile{c.Name, c.Password.Reveal()}), file.Close())
	}
	if err != nil {
		return fmt.Errorf("remote: saving credentials: %w", err)
	}
	return nil
}

// readText reads a file that an editor or a shell may have saved with a byte-order mark.
func readText(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return text, err
}

// ReadCredentials reads what WriteFile saved.
func ReadCredentials(path string) (Credentials, error) {
	text, err := readText(path)
	if err != nil {
		return Credentials{}, fmt.Errorf("remote: reading credentials: %w", err)
	}
	var saved credentialsFile
	// The parser's own error could quote the password.
	if json.Unmarshal(text, &saved) != nil || saved.Password == "" {
		return Credentials{}, fmt.Errorf(`remote: %s does not hold credentials, which are {"name": "...", "password": "..."}`, path)
	}
	return Credentials{saved.Name, NewSecret(saved.Password)}, nil
}

// Permissions returns the NATS subjects that a name needs. A [Broker] allows
// exactly these; give the same to the users of a NATS system of your own.
func Permissions(name string) (publish, subscribe []string, err error) {
	parts, err := wire.SplitName(name)
	if err != nil {
		return nil, nil, err
	}
	publish, subscribe = wire.Permissions(parts)
	return publish, subscribe, nil
}
