// Package js holds framerail.js, the client for browsers. Copy that file, or serve it:
//
//	http.Handle("/framerail.js", js.Handler())
package js

import (
	"embed"
	"net/http"
)

//go:embed framerail.js
var module embed.FS

// Handler serves the module, at whatever path.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, module, "framerail.js") })
}
