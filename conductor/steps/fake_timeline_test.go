package steps

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/drivers"
)

// timeline is what the fakes share: the clock, the scripted faults, and the record of writes.
type timeline struct {
	now     time.Time
	timers  []timer
	scripts []*script
	writes  []sentWrite
	// leaseLost also stands for a crash: either way, nothing more of the attempt is stored.
	leaseLost bool
}

type timer struct {
	due  time.Time
	fire func()
}

type sentWrite struct {
	name string
	at   time.Time
}

// fault is what happens to one call. The zero value lets it work.
type fault struct {
	err error
	// dropped means that a write has no effect, and delay that it has its effect late.
	dropped bool
	delay   time.Duration
	crash   bool
}

var (
	errSilent    = fmt.Errorf("the line went dead: %w", drivers.ErrUnreachable)
	errRefused   = errors.New("the device says no")
	errLeaseLost = errors.New("the lease is lost")

	works       = fault{}
	ignored     = fault{dropped: true}
	answerLost  = fault{err: errSilent}
	unreachable = failsWith(errSilent)
	refused     = failsWith(errRefused)
	crashBefore = fault{err: errLeaseLost, crash: true, dropped: true}
	crashAfter  = fault{err: errLeaseLost, crash: true}
)

func failsWith(err error) fault { return fault{err: err, dropped: true} }

type script struct {
	call    string
	faults  []fault
	repeats bool
}

func (l *timeline) elapsed() time.Duration { return l.now.Sub(startOfTest) }

func (l *timeline) after(delay time.Duration, fire func()) {
	l.timers = append(l.timers, timer{l.now.Add(delay), fire})
	slices.SortStableFunc(l.timers, func(a, b timer) int { return a.due.Compare(b.due) })
}

func (l *timeline) advance(by time.Duration) {
	end := l.now.Add(by)
	for len(l.timers) > 0 && !l.timers[0].due.After(end) {
		first := l.timers[0]
		l.now, l.timers = first.due, l.timers[1:]
		first.fire()
	}
	l.now = end
}

func (l *timeline) faultFor(call string) fault {
	for _, script := range l.scripts {
		if len(script.faults) > 0 && strings.HasPrefix(call, script.call) {
			first := script.faults[0]
			if !script.repeats {
				script.faults = script.faults[1:]
			}
			return first
		}
	}
	return works
}

// write records a request that changes the machine, and carries it out as far as the script allows.
func (l *timeline) write(name string, effect func()) error {
	l.writes = append(l.writes, sentWrite{name, l.now})
	fault := l.faultFor(name)
	if fault.delay > 0 {
		l.after(fault.delay, effect)
	} else if !fault.dropped {
		effect()
	}
	l.leaseLost = l.leaseLost || fault.crash
	return fault.err
}

func (l *timeline) writeNames() []string {
	var names []string
	for _, write := range l.writes {
		names = append(names, write.name)
	}
	return names
}

// written lists the writes. More than three alike in a row read as "NAME again and again".
func (l *timeline) written() string {
	var parts []string
	for names := l.writeNames(); len(names) > 0; {
		alike := 1
		for alike < len(names) && names[alike] == names[0] {
			alike++
		}
		if alike > 3 {
			parts = append(parts, names[0]+" again and again")
		} else {
			parts = append(parts, names[:alike]...)
		}
		names = names[alike:]
	}
	return strings.Join(parts, ", ")
}

// firstPause returns the time from the first write to the second.
func (l *timeline) firstPause() time.Duration { return l.writes[1].at.Sub(l.writes[0].at) }
