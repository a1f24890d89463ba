package physics_test

import (
	"runtime"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage/geom"
)

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryOfABurstIsGivenBack(t *testing.T) {
	r := newRig(t, physics.Config{Gravity: earth.Gravity, NoSleep: true})
	floor, resting, hanging := r.floor(), r.add(at(-9, 0.5), solids["box"]), r.add(at(-20, 5), solids["box"])
	r.join(physics.Revolute(floor, hanging, geom.V(-20, 7)))
	p := newPipeline(r, pipeline.Config{Threads: 1})
	p.Add("physics", physics.NewStage(r.World))
	r.frames(p, 2)
	burst, joints := make([]physics.Body, 8000), make([]physics.Joint, 4000)
	before := heapBytes()
	fill := func() (body physics.Body, joint physics.Joint) {
		for i := range burst {
			burst[i] = r.add(physics.BodyDef{Tag: uint64(i + 1), Position: geom.V(float32(i%100), float32(i/100)+0.5)}, solids["box"])
			if i%2 == 1 {
				joints[i/2] = r.join(physics.Weld(burst[i-1], burst[i], r.pos(burst[i])))
			}
		}
		return burst[len(burst)-1], joints[len(joints)-1]
	}
	oldBody, oldJoint := fill()
	r.frames(p, 3)
	peak := heapBytes()
	for _, b := range burst {
		r.ok(r.Remove(b))
	}
	r.frames(p, 1100) // the pipeline keeps its event buffers for longer than the world keeps anything
	after := heapBytes()
	r.expect(after-before < (peak-before)/25, "the burst took %d bytes, and %d are still held", peak-before, after-before)
	r.ok(r.Audit())
	r.near("the resting box's height", r.pos(resting).Y, 0.5, 0.01)
	r.near("the hanging box's height", r.pos(hanging).Y, 5, 0.01)

	newBody, newJoint := fill()
	_, err := r.JointState(oldJoint)
	r.expect(newBody.Index == oldBody.Index && newJoint.Index == oldJoint.Index, "the ids were not used again")
	r.expect(!r.Contains(oldBody) && err != nil, "a stale handle works again")
}
