package agent

import "io"

// stringCutter passes JSON on with each string cut to about longest bytes, so that a decoder never buffers a config
// drive. It cuts only between escapes.
type stringCutter struct {
	from    io.Reader
	longest int

	inString, cutting bool
	length            int
	// escape is how many bytes of an escape are still to come, or -1 right after its backslash.
	escape int
}

func (c *stringCutter) Read(into []byte) (kept int, err error) {
	for kept == 0 && err == nil && len(into) > 0 {
		var count int
		count, err = c.from.Read(into)
		for _, char := range into[:count] {
			if c.keeps(char) {
				into[kept] = char
				kept++
			}
		}
	}
	return kept, err
}

func (c *stringCutter) keeps(char byte) bool {
	switch {
	case !c.inString:
		c.inString, c.cutting, c.length = char == '"', false, 0
		return true
	case c.escape < 0 && char == 'u':
		c.escape = 4
	case c.escape != 0:
		c.escape = max(c.escape-1, 0)
	case char == '"':
		c.inString = false
		return true
	default:
		if c.cutting = c.length >= c.longest; char == '\\' {
			c.escape = -1
		}
	}
	c.length++
	return !c.cutting
}
