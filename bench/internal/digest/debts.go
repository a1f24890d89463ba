package digest

import "time"

// debts says whose doing it is that the frame loop is behind. Each frame that outlasts its period adds what it went
// over by, and frames that make up time pay off every debt in proportion. Beyond its length, the smallest gives way.
type debts [8]debt

type debt struct {
	verdict
	owed float64
}

// settle scales the debts to the time by which the loop is now behind, and returns the largest.
func (d *debts) settle(behind time.Duration) (largest debt) {
	var sum float64
	for i := range d {
		sum += d[i].owed
	}
	for i := range d {
		if sum > 0 {
			d[i].owed *= float64(behind) / sum
		}
		if d[i].owed > largest.owed {
			largest = d[i]
		}
	}
	return largest
}

func (d *debts) add(v verdict, over time.Duration) {
	place := &d[0]
	for i := range d {
		if d[i].blame == v.blame {
			place = &d[i]
			break
		} else if d[i].owed < place.owed {
			place = &d[i]
		}
	}
	if place.blame != v.blame {
		*place = debt{}
	}
	if float64(over) > place.owed {
		place.verdict = v
	}
	place.owed += float64(over)
}
