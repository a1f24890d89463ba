package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/framerail/framerail/pipeline"
)

const savedSuffix = ".checkpoint"

// saveIfCutShort leaves a match in the handover folder, if it closes because ctx has ended.
func (s *server) saveIfCutShort(ctx context.Context, name string, p *pipeline.Pipeline) {
	p.ObserveRun(func(plan pipeline.Plan) error { return plan.Unsaveable }, func() {
		if ctx.Err() == nil {
			return
		}
		if err := save(p, filepath.Join(s.handover, name+savedSuffix)); err != nil {
			log.Printf("%s is lost: %v", name, err)
		}
	})
}

func save(p *pipeline.Pipeline, path string) error {
	var c pipeline.Checkpoint
	if err := p.Save(&c); err != nil {
		return err
	}
	return c.WriteFile(path)
}

// adopt resumes the matches that other servers have left.
func (s *server) adopt(ctx context.Context) {
	files, err := os.ReadDir(s.handover)
	if err != nil {
		log.Print(err)
	}
	for _, file := range files {
		name, saved := strings.CutSuffix(file.Name(), savedSuffix)
		claimed := filepath.Join(s.handover, name+".claimed")
		// Of several servers, only one can rename the file.
		if !saved || os.Rename(filepath.Join(s.handover, file.Name()), claimed) != nil {
			continue
		}
		if err := s.resume(ctx, name, claimed); err != nil {
			log.Printf("%s stays in %s: %v", name, claimed, err)
		}
	}
}

func (s *server) resume(ctx context.Context, name, path string) error {
	var c pipeline.Checkpoint
	if err := c.ReadFile(path); err != nil {
		return err
	}
	p := s.build(ctx, name, 0) // the checkpoint has the seed
	if err := p.Restore(&c); err != nil {
		return errors.Join(err, p.Close())
	}
	s.play(ctx, name, p)
	return os.Remove(path)
}
