package cache

// Capacity is how many bytes the cache can hold now: its size, or less if its disk is smaller.
func (c *Cache) Capacity() int64 {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	s, err := c.disk.survey()
	if err != nil { // People clear a cache by deleting its folder.
		return c.disk.limit
	}
	return min(c.disk.limit, max(s.capacity(), 0))
}
