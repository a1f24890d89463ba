// Package inspector adds a panel to the live page, in which to pick an entity,
// see its actions, fill in parameters and run one.
//
//	inspector.Add(page, console.New(p))
//
// There is no inspector unless a program adds it. The page refuses requests from
// other web sites, and the inspector also those from other machines, since it has no login.
package inspector

import (
	"context"
	_ "embed"
	"encoding/json"
	"net/http"
	"time"

	"github.com/framerail/framerail/bench/internal/local"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/entity/console"
)

var (
	//go:embed panel.js
	script string
	//go:embed panel.css
	style string
)

// patience is how long a request waits for a frame.
const patience = 5 * time.Second

// Add puts the inspector on the page. Its requests go through the console's inbox, so a journal records them.
func Add(page *live.Page, c *console.Console) {
	page.AddPanel(live.Panel{Title: "Entities", Script: script, Style: style})
	page.Handle("POST /entities/list", handler{c, entity.ListEntities})
	page.Handle("POST /entities/actions", handler{c, entity.ListActions})
	page.Handle("POST /entities/exec", handler{c, entity.Run})
}

type handler struct {
	console *console.Console
	kind    entity.Kind
}

type question struct {
	Entity string // a name or an ID; for a list, a part of a name
	Action string
	Params []string
}

// answer has IDs as text, since JavaScript's numbers cannot hold them all.
type answer struct {
	entity.Response
	Entities []listed
}

type listed struct{ ID, Name string }

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var q question
	if !local.Read(w, r, entity.MaxActionText, &q) {
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	response, err := h.console.Ask(ctx, entity.Request{Kind: h.kind, Name: q.Entity, Action: entity.Do(q.Action, q.Params...)})
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	a := answer{Response: response}
	for _, e := range response.Entities {
		a.Entities = append(a.Entities, listed{e.ID.String(), e.Name})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(a) // a client that has gone needs no answer
}
