package pipeline_test

import (
	"strconv"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func TestSettingsPastTheirLimitsAreRefused(t *testing.T) {
	p := open(t, pipeline.Config{Rate: 2 * pipeline.MaxRate, Threads: pipeline.MaxThreads + 1})
	pipeline.NewInbox[int](p, "in", pipeline.Capacity(pipeline.MaxInboxCapacity+1))
	p.Add("slow", do(func() {}), stage.Async(stage.Conserve), stage.Limit(stage.MaxBacklog+1), stage.LandAfter(stage.MaxBacklog+1))
	mentions(t, p.SetTimeScale(2*pipeline.MaxTimeScale), "to 1000000")
	mentions(t, p.Step(), "Config.Rate", "to 1024", "Capacity(16777217)", "Limit(1048577)", "LandAfter(1048577)")
}

func TestTheMostStagesRunAndOneMoreIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector")
	}
	ticks := 0
	build := func(stages int) *pipeline.Pipeline {
		p := open(t, pipeline.Config{Threads: 1})
		for i := range stages {
			p.Add(strconv.Itoa(i), do(func() { ticks++ }))
		}
		return p
	}
	mentions(t, build(pipeline.MaxStages+1).Step(), "32769 stages", "limit is 32768")
	steps(t, build(pipeline.MaxStages), 1)
	same(t, "ticks", ticks, pipeline.MaxStages)
}

func TestTooManySwitchesWaitForTheNextFrame(t *testing.T) {
	p := open(t, pipeline.Config{})
	p.Add("idle", do(func() {}))
	for range 16384 {
		must(t, p.Disable("idle"))
	}
	mentions(t, p.Enable("idle"), `"idle"`, "16384")
	steps(t, p, 1)
	must(t, p.Enable("idle"))
}
