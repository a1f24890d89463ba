package digest

import "time"

// zoneTimes is the time in each zone of one frame.
type zoneTimes struct {
	took    []time.Duration // by zone
	entered []uint16
}

// reaching lengthens a list by zone, so that it has the given one.
func reaching(times []time.Duration, zone uint16) []time.Duration {
	return append(times, make([]time.Duration, max(int(zone)+1-len(times), 0))...)
}

// sum counts one stage's zones, or with -1 those of all.
func (z *zoneTimes) sum(f *frame, stage int) {
	for _, zone := range z.entered {
		z.took[zone] = 0
	}
	z.entered = z.entered[:0]
	for _, sp := range f.spans {
		if sp.chunks > 0 || sp.end <= sp.start || stage >= 0 && int(sp.stage) != stage {
			continue
		}
		if z.took = reaching(z.took, sp.zone); z.took[sp.zone] == 0 {
			z.entered = append(z.entered, sp.zone)
		}
		z.took[sp.zone] += sp.end - sp.start
	}
}

// guiltyZone returns, plus one, the zone that holds over half of what a stage took beyond its usual time, or 0. Of
// several it is the shortest, which is inside the others.
func (j *judge) guiltyZone(f *frame, stage int) (guilty uint16) {
	j.zones.sum(f, stage)
	over := wall(&f.Stages[stage]) - j.usualStage[stage]
	for _, zone := range j.zones.entered {
		j.usualZone = reaching(j.usualZone, zone)
		took := j.zones.took[zone]
		if over > 0 && 2*(took-j.usualZone[zone]) > over && (guilty == 0 || took < j.zones.took[guilty-1]) {
			guilty = zone + 1
		}
	}
	return guilty
}
