// Package local guards the routes that show a program's insides or change it.
package local

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
)

// Read decodes a request's JSON body of at most limit bytes. If it refuses the request, it answers it and reports false.
func Read(w http.ResponseWriter, r *http.Request, limit int64, into any) bool {
	if from, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !from.Addr().IsLoopback() {
		http.Error(w, "This has no login, so it answers only this machine. From another, use an SSH tunnel.", http.StatusForbidden)
		return false
	}
	// No form can send this type, which keeps out a browser too old to say where a request comes from.
	if r.Header.Get("Content-Type") != "application/json" {
		http.Error(w, "Send the request as application/json.", http.StatusUnsupportedMediaType)
		return false
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, limit)).Decode(into); err != nil {
		http.Error(w, fmt.Sprintf("The request must be JSON of at most %d KiB: %v", limit>>10, err), http.StatusBadRequest)
		return false
	}
	return true
}
