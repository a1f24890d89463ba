package pipeline_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// A saver asks for one save, in frame 0, and keeps the answers that it has had in this process.
type saver struct {
	*pipeline.Pipeline
	answers []pipeline.FileDone
	loads   *pipeline.Inbox[pipeline.LoadFile]
}

func newSaver(t *testing.T, path string, kind stage.Option) *saver {
	g := &saver{Pipeline: open(t, pipeline.Config{Threads: 1})}
	g.loads = pipeline.NewInbox[pipeline.LoadFile](g, "loads")
	g.Add("answers", collect(&g.answers), stage.Presentation())
	g.Add("saver", stage.New(func(s *stage.Setup) stage.Func {
		saves := stage.Write[pipeline.SaveFile](s)
		return func(f *stage.Frame) error {
			if f.Number == 0 {
				time.Sleep(time.Second) // this earns a keyframe
				saves.Emit(pipeline.SaveFile{Path: path})
			}
			return nil
		}
	}), kind)
	return g
}

// heard runs frames until the disk is idle, and returns the answers since the last call.
func (g *saver) heard(t *testing.T) (answers []pipeline.FileDone) {
	t.Helper()
	for range 3 {
		steps(t, g.Pipeline, 1)
		synctest.Wait()
	}
	answers, g.answers = g.answers, nil
	return answers
}

func TestARecoveredRunAnswersASaveFromTheFrameOfItsKeyframe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "game")
		first, second := newSaver(t, path, stage.Stateless()), newSaver(t, path, stage.Stateless())
		first.Recover(path+".journal", pipeline.RecordOptions{})
		must(t, errors.Join(first.Step(), first.Close()))
		index, err := journal.ReadIndex(path + ".journal")
		if must(t, err); len(index.Keyframes) != 1 || index.Keyframes[0].Frame != 1 {
			t.Fatalf("the keyframes are %+v", index.Keyframes)
		}
		second.Recover(path+".journal", pipeline.RecordOptions{})
		if answers := second.heard(t); len(answers) != 1 || answers[0].Path != path || answers[0].Error == "" {
			t.Errorf("the answers are %+v", answers)
		}
	})
}

// A game is saved while the stage that asked for that still waits for its answer.
func TestARestoredStageGetsTheAnswerThatItWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "game")
		saved, loaded := pipeline.FileDone{Path: path, Frame: 1}, pipeline.FileDone{Path: path, Loaded: true, Frame: 1}
		var waiting, file pipeline.Checkpoint
		first := newSaver(t, path, stage.Stateless())
		must(t, errors.Join(first.Step(), first.Save(&waiting), first.Restore(&waiting)))
		same(t, "answers after a restore while the save is under way", first.heard(t), []pipeline.FileDone{saved})
		must(t, first.loads.Post(pipeline.LoadFile{Path: path}))
		same(t, "answers after a LoadFile", first.heard(t), []pipeline.FileDone{saved, loaded})
		must(t, first.Restore(&waiting))
		if answers := first.heard(t); len(answers) != 1 || answers[0].Error == "" {
			t.Errorf("a save whose end the checkpoint cannot know had the answers %+v", answers)
		}

		second := newSaver(t, path, stage.Stateless())
		must(t, errors.Join(file.ReadFile(path), second.Restore(&file), second.Restore(&file)))
		same(t, "answers in another pipeline", second.heard(t), []pipeline.FileDone{saved})

		// A menu is not taken back, so it has had its answer.
		menu := newSaver(t, path, stage.Presentation())
		must(t, os.Remove(path))
		same(t, "the menu's answers", menu.heard(t), []pipeline.FileDone{saved})
		must(t, menu.loads.Post(pipeline.LoadFile{Path: path}))
		same(t, "the menu's answers after a LoadFile", menu.heard(t), []pipeline.FileDone{loaded})
	})
}
