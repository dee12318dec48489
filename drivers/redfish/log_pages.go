package redfish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unironic/drivers"
)

const (
	// maxLinkedEntries is for a log that lists only links, where each entry costs a request.
	maxLinkedEntries = 20
	// keptAtEachEnd bounds the members in memory, before it is known which end is the newest.
	keptAtEachEnd = 1024
)

var skipParameter = regexp.MustCompile(`(?i)([?&](?:\$|%24)skip=)\d+`)

type logPage struct {
	Members logMembers
	Count   number `json:"Members@odata.count"`
	Next    link   `json:"Members@odata.nextLink"`
	// OldNext is where older BMCs put it.
	OldNext link `json:"@odata.nextLink"`
}

// logMembers are both ends of a list of entries, and its length.
type logMembers struct {
	ends  []logEntry
	count int
}

func (m *logMembers) UnmarshalJSON(data []byte) error {
	list := json.NewDecoder(bytes.NewReader(data))
	if start, _ := list.Token(); start != json.Delim('[') {
		return nil
	}
	for ; list.More(); m.count++ {
		var entry logEntry
		_ = list.Decode(&entry) // The syntax has been checked, and a field of an odd type stays empty.
		if entry.Link != "" || entry.hasContent() {
			m.add(entry)
		}
	}
	return nil
}

func (m *logMembers) add(entry logEntry) {
	if m.ends = append(m.ends, entry); len(m.ends) > 3*keptAtEachEnd {
		m.ends = slices.Delete(m.ends, keptAtEachEnd, 2*keptAtEachEnd)
	}
}

func (m *logMembers) join(more logMembers) {
	for _, entry := range more.ends {
		m.add(entry)
	}
	m.count += more.count
}

// repeats reports whether a page brings nothing new, as from a BMC that ignores $skip.
func (m *logMembers) repeats(page logMembers) bool {
	return len(page.ends) == 0 || slices.ContainsFunc(m.ends, page.ends[0].same) &&
		slices.ContainsFunc(m.ends, page.ends[len(page.ends)-1].same)
}

// log reads the newest entries of one collection.
func (r *logRead) log(ctx context.Context, from link) (drivers.Log, error) {
	entries, total, err := r.newestMembers(ctx, from)
	if err != nil {
		return drivers.Log{}, err
	}
	if slices.ContainsFunc(entries, logEntry.isLink) {
		entries = lastOf(entries, maxLinkedEntries)
	}
	log := drivers.Log{Truncated: total > len(entries)}
	for _, entry := range entries {
		if entry.isLink() {
			if err := r.read(ctx, entry.Link, &entry); absent(err) {
				continue // It has gone since it was listed.
			} else if err != nil {
				return drivers.Log{}, err
			}
		}
		log.Entries = append(log.Entries, r.describe(ctx, entry))
	}
	return log, nil
}

// newestMembers returns the last members, oldest first, and how many there are at least.
func (r *logRead) newestMembers(ctx context.Context, from link) ([]logEntry, int, error) {
	page, err := r.page(ctx, from)
	if _, tooLarge := errors.AsType[oversizeError](err); tooLarge {
		r.bytes += maxLogAnswer
		from = withQuery(from, "$top", drivers.MaxLogEntries)
		var again error
		if page, again = r.page(ctx, from); again != nil {
			return nil, 0, fmt.Errorf("%w: it comes only as a whole: %s", errLogTooLong, err.Error())
		}
	} else if err != nil {
		return nil, 0, err
	}
	read, total, jumped := page.Members, int(min(page.Count.value, math.MaxInt32)), false
	for {
		next := cmp.Or(page.Next, page.OldNext)
		guessed := next == "" && read.count < total
		if guessed {
			next = withQuery(from, "$skip", read.count)
		}
		reversed := newestFirst(read.ends)
		if next == "" || reversed && len(read.ends) >= drivers.MaxLogEntries {
			break
		}
		// Of an oldest-first log only the end is wanted.
		if end := total - drivers.MaxLogEntries; !jumped && !reversed && len(read.ends) > 1 && end > read.count &&
			skipParameter.MatchString(string(next)) {
			jumped = true
			last, err := r.page(ctx, link(skipParameter.ReplaceAllString(string(next), "${1}"+strconv.Itoa(end))))
			if err == nil && !read.repeats(last.Members) {
				page, read = last, logMembers{last.Members.ends, end + last.Members.count}
				continue
			} else if err != nil && !rejected(err) {
				return nil, 0, err
			}
		}
		if page, err = r.page(ctx, next); err != nil && (!guessed || !rejected(err)) {
			return nil, 0, err
		}
		if read.repeats(page.Members) {
			break
		}
		read.join(page.Members)
	}
	return oldestFirst(read.ends), max(total, read.count), nil
}

// page holds one of the pool's places for as long as it has a large answer in memory.
func (r *logRead) page(ctx context.Context, from link) (page logPage, err error) {
	places, held := r.service.pool.largeLogPages, false
	awaitRoom := func(ctx context.Context) error {
		if held {
			return nil
		}
		select {
		case places <- struct{}{}:
			held = true
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() {
		if held {
			<-places
		}
	}()
	err = r.send(ctx, request{link: string(from), maxAnswer: maxLogAnswer, awaitRoom: awaitRoom}, &page)
	return page, err
}

func withQuery(to link, name string, value int) link {
	separator := "?"
	if strings.Contains(string(to), "?") {
		separator = "&"
	}
	return link(fmt.Sprintf("%s%s%s=%d", to, separator, name, value))
}

// oldestFirst returns the newest entries, each once: a log that grows between two pages repeats some.
func oldestFirst(entries []logEntry) []logEntry {
	// Some BMCs sort ids as text, so that 10 comes before 2.
	if slices.IsSortedFunc(entries, func(a, b logEntry) int { return cmp.Compare(a.id(), b.id()) }) {
		slices.SortStableFunc(entries, compareIDs)
	}
	if newestFirst(entries) {
		slices.Reverse(entries)
	}
	var kept []logEntry
	for _, entry := range slices.Backward(lastOf(entries, 2*drivers.MaxLogEntries)) {
		if len(kept) < drivers.MaxLogEntries && !slices.ContainsFunc(kept, entry.same) {
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
}

// newestFirst lets each pair of neighbours vote, so that ids which wrap, or a clock which jumps, decide nothing. Times
// count only where the ids do not tell.
func newestFirst(entries []logEntry) bool {
	var byID, byTime int
	for i := 1; i < len(entries); i++ {
		byID += compareIDs(entries[i-1], entries[i])
	}
	for i := 1; i < len(entries) && byID == 0; i++ {
		byTime += entries[i-1].time().Compare(entries[i].time())
	}
	return cmp.Or(byID, byTime) > 0
}

// compareIDs is zero unless both are numbers. OpenBMC's are a time and a counter, such as 1700000000_2.
func compareIDs(a, b logEntry) int {
	aMain, aCounter, _ := strings.Cut(a.id(), "_")
	bMain, bCounter, _ := strings.Cut(b.id(), "_")
	// Decimal numbers keep their order if they are read as hexadecimal ones.
	parse := func(text string) (uint64, bool) {
		value, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
		return value, err == nil
	}
	first, firstOK := parse(aMain)
	second, secondOK := parse(bMain)
	if !firstOK || !secondOK {
		return 0
	}
	firstCounter, _ := parse(aCounter)
	secondCounter, _ := parse(bCounter)
	return cmp.Or(cmp.Compare(first, second), cmp.Compare(firstCounter, secondCounter))
}

func lastOf(entries []logEntry, count int) []logEntry { return entries[max(0, len(entries)-count):] }
