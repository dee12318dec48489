package cache

import (
	"sync"
	"time"
)

const (
	// An origin that cannot say whether a file changed has to be downloaded again to find out. Requests
	// that follow each other within burstGap share one download, for at most burstLength after it.
	burstGap    = 5 * time.Second
	burstLength = time.Minute

	// Signed URLs differ with every request, so the number of URLs has no natural bound.
	maxSources = 4096
)

// version is what an origin offers for telling whether a file changed.
type version struct {
	tag      string
	modified string
	// exact is false when the file could have changed again within the second that modified names.
	exact bool
}

func (v version) usable() bool { return v.tag != "" || v.modified != "" }

// source is what a URL held when it was last downloaded.
type source struct {
	pin     Pin
	version version
	// wanted is the SHA-256 that a caller hoped for from this download. Asking for it again starts no new download.
	wanted     string
	downloaded time.Time
	asked      time.Time
}

type sources struct {
	now func() time.Time

	mu    sync.Mutex
	byURL map[string]source
}

func newSources() *sources {
	return &sources{now: time.Now, byURL: map[string]source{}}
}

// recall returns what is known of url, and whether this request belongs to the burst that downloaded it.
func (s *sources) recall(url string) (source, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, ok := s.byURL[url]
	now := s.now()
	if !ok || now.Sub(known.asked) > burstGap || now.Sub(known.downloaded) > burstLength {
		return known, false
	}
	known.asked = now
	s.byURL[url] = known
	return known, true
}

func (s *sources) remember(url string, known source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known.downloaded, known.asked = s.now(), s.now()
	s.byURL[url] = known
	if len(s.byURL) <= maxSources {
		return
	}
	oldest := url
	for other, entry := range s.byURL {
		if entry.asked.Before(s.byURL[oldest].asked) {
			oldest = other
		}
	}
	delete(s.byURL, oldest)
}
