package notify

import (
	"time"

	"unironic/conductor/explain"
	"unironic/db/model"
)

const (
	// conductorGrace lets a group's only conductor restart without a notice for each of its nodes.
	conductorGrace = 10 * time.Second
	// repeatMemory is the time within which a node's next problem counts as a repeat.
	repeatMemory = 30 * time.Minute
)

// settleTimes are how long a node must have been well, or had another problem, before that is told. Each repeat moves it
// on to the next, so a node that flaps is left standing as needing attention.
var settleTimes = []time.Duration{time.Second, 5 * time.Second, 20 * time.Second, 80 * time.Second, 5 * time.Minute}

// compare returns what a look changes, with up to room notices. A node that was told of, and is not among the cases,
// has been deleted.
func compare(now time.Time, watched []model.WatchedNode, cases []explain.Case, room int) (found model.Findings) {
	follow := func(before model.WatchedNode, notice model.NodeNotice) {
		after := before
		after.NodeName = notice.NodeName
		if after.Seen != notice.Problem {
			after.Seen, after.SeenAt = notice.Problem, now
		}
		if after.Seen != after.Told && now.Sub(after.SeenAt) >= settleTime(after) && len(found.Notices) < room {
			notice.Previous = after.Told
			found.Notices, after = append(found.Notices, notice), asTold(after, now)
		}
		if after.Told == "" && after.Seen == "" && now.Sub(after.ToldAt) >= repeatMemory {
			found.Forgotten = append(found.Forgotten, after.UUID)
		} else if after != before {
			found.Watched = append(found.Watched, after)
		}
	}
	unseen := make(map[string]model.WatchedNode, len(watched))
	for _, w := range watched {
		unseen[w.UUID] = w
	}
	for _, c := range cases {
		if before, isWatched := unseen[c.UUID]; isWatched || c.Problem != "" {
			delete(unseen, c.UUID)
			follow(before, model.NodeNotice{NodeName: c.NodeName, State: c.State, Problem: c.Problem, Detail: c.Text})
		}
	}
	for _, w := range watched {
		if _, isUnseen := unseen[w.UUID]; isUnseen {
			follow(w, model.NodeNotice{NodeName: w.NodeName, Deleted: true})
		}
	}
	return found
}

// settleTime is how long what is seen of a node must last before it is told.
func settleTime(w model.WatchedNode) (wait time.Duration) {
	if w.Told != "" && w.SeenAt.Sub(w.ToldAt) >= repeatMemory {
		wait = settleTimes[0]
	} else if w.Told != "" {
		wait = settleTimes[min(w.Repeats, len(settleTimes)-1)]
	}
	if w.Seen == explain.NoConductor {
		return max(wait, conductorGrace)
	}
	return wait
}

func asTold(w model.WatchedNode, now time.Time) model.WatchedNode {
	if now.Sub(w.ToldAt) >= repeatMemory {
		w.Repeats = 0
	} else if w.Seen != "" {
		w.Repeats++
	}
	w.Told, w.ToldAt = w.Seen, now
	return w
}
