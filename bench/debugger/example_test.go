package debugger_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/framerail/framerail/bench/debugger"
)

func blame(ctx context.Context, path string) error {
	s, err := debugger.Open(path, config, new(game).build)
	if err != nil {
		return err
	}
	defer s.Close()
	hit, err := s.Previous(ctx, debugger.Position{Frame: 249}, "table.players[1].Score")
	if err != nil || hit == nil || hit.Stage != "bonus" || hit.After.String() != "200" {
		return fmt.Errorf("got %+v, and the error %w", hit, err)
	}
	return nil
}

func TestTheManualsExample(t *testing.T) { must(t, blame(t.Context(), game{}.record(t, nil))) }
