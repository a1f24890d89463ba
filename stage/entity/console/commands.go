package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/internal/suggest"
	"github.com/framerail/framerail/stage/entity"
)

type command struct {
	name, params string
	least, most  int
	help         string
	run          func(c *Console, ctx context.Context, params []string) (string, error)
}

func commands() []command {
	return []command{
		{"Exec", "(entity, action, params...)", 2, math.MaxInt, "run an action", (*Console).exec},
		{"SelectedExec", "(action, params...)", 1, math.MaxInt, "run it on the selected entity", (*Console).selectedExec},
		{"ExecOn", "(where, entity, action, params...)", 3, math.MaxInt, "run it on local, server or peers, joined by |", (*Console).execOn},
		{"Select", "(entity)", 1, 1, "select an entity, by name or #id", (*Console).selectEntity},
		{"Entities", "(part)", 0, 1, "list entities, or those whose names hold part", (*Console).entities},
		{"Actions", "(entity)", 0, 1, "list the actions of an entity, or of the selected one", (*Console).actions},
		{"Help", "", 0, 0, "list the commands", (*Console).help},
		{"Quit", "", 0, 0, "stop the pipeline", (*Console).quit},
	}
}

// Do runs one line, waits for the frame that answers it, and returns the text
// to show. A blank line does nothing, nor one that starts with # or //. One
// goroutine at a time may call it, and not a stage's.
func (c *Console) Do(ctx context.Context, line string) (string, error) {
	if line = strings.TrimSpace(line); line == "" || line[0] == '#' || strings.HasPrefix(line, "//") {
		return "", nil
	}
	typed, err := entity.Parse(line)
	if err != nil {
		return "", err
	}
	var names []string
	for _, command := range commands() {
		if !typed.Is(command.name) {
			names = append(names, command.name)
			continue
		}
		if n := len(typed.Params); n < command.least || n > command.most {
			return "", fmt.Errorf("console: write it as %s%s", command.name, command.params)
		}
		return command.run(c, ctx, typed.Params)
	}
	return "", fmt.Errorf("console: %.40q is not a command%s; Help lists them", typed.Name, suggest.Hint(typed.Name, slices.Values(names)))
}

// query is Ask for a request whose failure leaves nothing to show.
func (c *Console) query(ctx context.Context, r entity.Request) (entity.Response, error) {
	response, err := c.Ask(ctx, r)
	if err == nil && response.Error != "" {
		err = errors.New(response.Error)
	}
	return response, err
}

func (c *Console) exec(ctx context.Context, params []string) (string, error) {
	return c.run(ctx, entity.Request{Name: params[0]}, params[1:])
}

var errNoSelection = errors.New("console: no entity is selected (use Select(entity) first)")

func (c *Console) selectedExec(ctx context.Context, params []string) (string, error) {
	if c.selected.ID == 0 {
		return "", errNoSelection
	}
	return c.run(ctx, entity.Request{Entity: c.selected.ID}, params)
}

func (c *Console) execOn(ctx context.Context, params []string) (string, error) {
	where, err := entity.ParseWhere(params[0])
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // there may be no peer to answer
	defer cancel()
	return c.run(ctx, entity.Request{Name: params[1], Where: where}, params[2:])
}

// run takes the action as Move, up or as Move(up).
func (c *Console) run(ctx context.Context, r entity.Request, words []string) (_ string, err error) {
	if r.Action, err = entity.Parse(words[0]); err != nil {
		return "", err
	}
	r.Action.Params = append(r.Action.Params, words[1:]...)
	response, err := c.query(ctx, r)
	if err == nil && response.Handled == 0 {
		err = fmt.Errorf("console: nothing handles %s on %s (Actions lists what it has)", r.Action.Name, cmp.Or(r.Name, c.selected.Name))
	}
	return describe(response), err
}

func describe(r entity.Response) string {
	var lines []string
	for _, reply := range r.Replies {
		if reply.Error == "" {
			lines = append(lines, reply.Handler+": "+reply.Value)
		}
	}
	if len(lines) == 0 && r.Handled > 0 && r.Error == "" {
		lines = append(lines, fmt.Sprintf("ok, handled by %d", r.Handled))
	}
	if len(lines) > 0 && !r.By.IsLocal() {
		lines[0] = fmt.Sprintf("%v: %s", r.By, lines[0])
	}
	return strings.Join(lines, "\n")
}

func (c *Console) selectEntity(ctx context.Context, params []string) (string, error) {
	response, err := c.query(ctx, entity.Request{Kind: entity.ListActions, Name: params[0]})
	if err != nil {
		return "", err
	}
	c.selected = entity.Info{ID: response.Entity, Name: params[0]}
	return fmt.Sprintf("selected %s (%v)", params[0], response.Entity), nil
}

func (c *Console) entities(ctx context.Context, params []string) (string, error) {
	response, err := c.query(ctx, entity.Request{Kind: entity.ListEntities, Name: strings.Join(params, "")})
	if err != nil {
		return "", err
	}
	var lines, unnamed []string
	for _, e := range response.Entities {
		if e.Name == e.ID.String() {
			unnamed = append(unnamed, e.Name)
		} else {
			lines = append(lines, fmt.Sprintf("%-8v %s", e.ID, e.Name))
		}
	}
	for row := range slices.Chunk(unnamed, 12) {
		lines = append(lines, strings.Join(row, " "))
	}
	if more := response.Matches - len(response.Entities); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more (Entities(part) narrows the list)", more))
	}
	return cmp.Or(strings.Join(lines, "\n"), "no entities"), nil
}

func (c *Console) actions(ctx context.Context, params []string) (string, error) {
	r := entity.Request{Kind: entity.ListActions, Entity: c.selected.ID, Name: strings.Join(params, "")}
	if r.Entity == 0 && r.Name == "" {
		return "", errNoSelection
	}
	response, err := c.query(ctx, r)
	if err != nil {
		return "", err
	}
	var lines []string
	for _, a := range response.Actions {
		lines = append(lines, fmt.Sprintf("%-42v %s", entity.Do(a.Name, a.Params...), strings.Join(a.Handlers, ", ")))
	}
	return cmp.Or(strings.Join(lines, "\n"), "no actions"), nil
}

func (*Console) help(context.Context, []string) (string, error) {
	var lines []string
	for _, command := range commands() {
		lines = append(lines, fmt.Sprintf("%-42s %s", command.name+command.params, command.help))
	}
	return strings.Join(lines, "\n"), nil
}

func (c *Console) quit(context.Context, []string) (string, error) {
	c.pipeline.Stop()
	return "", nil
}
