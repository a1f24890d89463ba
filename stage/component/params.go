package component

import (
	"fmt"
	"strings"

	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// switchParam reads the first parameter as on or off. With none it is on.
func switchParam(c *entity.Call) (on, valid bool) {
	for i, word := range [...]string{"stop", "start", "off", "on", "false", "true"} {
		if strings.EqualFold(c.Param(0), word) {
			return i%2 == 1, true
		}
	}
	return true, c.Param(0) == ""
}

func needSwitch(c *entity.Call) (bool, error) {
	on, valid := switchParam(c)
	if !valid {
		return false, fmt.Errorf("parameter 1 is %.40q (use start or stop, or on or off)", c.Param(0))
	}
	return on, nil
}

// farthest keeps coordinates from parameters where float32 sums stay finite.
const farthest = 1e9

// vecParam reads parameters i and i+1.
func vecParam(c *entity.Call, i int) (geom.Vec, error) {
	if c.Param(i) == "" || c.Param(i+1) == "" {
		return geom.Vec{}, fmt.Errorf("parameters %d and %d must be x and y", i+1, i+2)
	}
	x, err := c.Float(i, 0)
	if err != nil {
		return geom.Vec{}, err
	}
	y, err := c.Float(i+1, 0)
	if err == nil && max(x, -x, y, -y) > farthest {
		err = fmt.Errorf("(%v, %v) is beyond the limit of %v", x, y, farthest)
	}
	return geom.V(x, y), err
}

// checkAmounts refuses settings that are negative or not finite. names lists them for the message.
func checkAmounts(names string, values ...float32) error {
	for i, value := range values {
		if value < 0 || !geom.Finite(value) {
			return fmt.Errorf("%s is %v (use a finite number, 0 or more)", strings.Fields(names)[i], value)
		}
	}
	return nil
}
