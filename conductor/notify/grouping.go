package notify

import (
	"encoding/json"
	"time"

	"unironic/db/model"
)

const (
	// A message is made once the looks have found nothing new for minQuiet, and for as long again for each recent
	// notice, up to maxQuiet. So a lone problem is told at once, and a storm in few messages.
	minQuiet, maxQuiet = time.Second, 8 * time.Second
	// maxHold is how long a notice waits for the quiet.
	maxHold = 30 * time.Second
	// lull is the time after a message from which its notices are no longer recent.
	lull = 20 * time.Second

	// noticesRead is how many notices one message is chosen from. So many are not held.
	noticesRead = 1000
	// maxNodesBytes keeps a whole body below 100,000 bytes.
	maxNodesBytes = 64 << 10
	// detailsKept is how many nodes of each problem keep their words in one message, as in the attention list.
	detailsKept = 20
)

// isTimeToCompose reports whether the waiting notices should wait no longer for others to join them.
func isTimeToCompose(o model.Outbox) bool {
	if o.InMessage > 0 || o.Waiting == 0 {
		return false
	}
	quiet := min(minQuiet*time.Duration(1+recentNotices(o)), maxQuiet)
	return o.HasRollout || o.Waiting >= noticesRead || o.LookedAt.Sub(o.Newest) >= quiet || o.Now.Sub(o.Oldest) >= maxHold
}

// recentNotices counts those that were told with no lull between them and the waiting ones.
func recentNotices(o model.Outbox) int {
	if o.Oldest.Sub(o.ComposedAt) >= lull {
		return 0
	}
	return min(o.Recent, noticesRead)
}

// choose returns the notices of the next message: the oldest, and those of the same event that can join it. None
// overtakes a notice of its own node or of a rollout.
func choose(waiting []model.Notice) (chosen []model.Notice) {
	if waiting[0].Rollout != nil {
		return waiting[:1]
	}
	passed, detailed, size := map[string]bool{}, map[model.Problem]int{}, 0
	for _, notice := range waiting {
		if notice.Rollout != nil {
			break
		}
		node := *notice.Node
		joins := eventOf(notice) == eventOf(waiting[0]) && !passed[node.UUID]
		if passed[node.UUID] = true; !joins {
			continue
		}
		if detailed[node.Problem]++; detailed[node.Problem] > detailsKept {
			node.Detail = ""
		}
		notice.Node = &node
		encoded, _ := json.Marshal(nodeEntryOf(notice)) // It has only strings and a time.
		if size += len(encoded) + len(","); size > maxNodesBytes && len(chosen) > 0 {
			break
		}
		chosen = append(chosen, notice)
	}
	return chosen
}
