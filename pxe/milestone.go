package pxe

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// Milestone is something a booting machine was seen to do, in words that fit "the last thing seen was that ...".
type Milestone string

// The milestones of a boot.
const (
	// MilestoneISOProbed is any request for the ISO. BMCs make some on insertion, with the machine still off.
	MilestoneISOProbed Milestone = "the BMC opened the ISO"
	// MilestoneISORead is a read of the kernel in a generated ISO, or of the body of a ready-made one.
	MilestoneISORead Milestone = "the ISO was read"
	MilestoneDHCP    Milestone = "the machine got a DHCP boot offer"
	MilestoneLoader  Milestone = "the machine fetched the boot loader"
	MilestoneScript  Milestone = "the machine fetched its boot script"
	MilestoneKernel  Milestone = "the machine fetched the kernel"
	MilestoneRamdisk Milestone = "the machine fetched the ramdisk"
)

var milestoneOrder = []Milestone{
	MilestoneISOProbed, MilestoneDHCP, MilestoneLoader, MilestoneScript, MilestoneISORead, MilestoneKernel, MilestoneRamdisk,
}

// After says whether a boot that reached m has come further than one that reached other.
func (m Milestone) After(other Milestone) bool {
	return slices.Index(milestoneOrder, m) > slices.Index(milestoneOrder, other)
}

const (
	// A boot that has been silent for this long is taken to start over: the machine was reset.
	progressMemory = time.Minute
	maxRemembered  = 16384
	reportTimeout  = 5 * time.Second
)

// Progress reports milestones to Records, but only those that are news: a BMC reads one ISO in
// thousands of requests, and firmware repeats itself.
type Progress struct {
	records Records
	log     zerolog.Logger

	mu       sync.Mutex
	furthest *recent[string, Milestone] // by the record's secret
}

// NewProgress returns a Progress that has seen nothing.
func NewProgress(records Records, log zerolog.Logger) *Progress {
	return &Progress{records: records, log: log, furthest: newRecent[string, Milestone](maxRemembered, progressMemory)}
}

// Reached never fails: a boot goes on even when its progress cannot be stored.
func (p *Progress) Reached(ctx context.Context, record Record, milestone Milestone) {
	p.mu.Lock()
	before, _ := p.furthest.get(record.Secret)
	isNews := milestone.After(before)
	if isNews {
		p.furthest.put(record.Secret, milestone)
	} else {
		p.furthest.put(record.Secret, before)
	}
	p.mu.Unlock()
	if !isNews {
		return
	}
	// A client that hangs up after its last byte has still reached the milestone.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
	defer cancel()
	if err := p.records.Reached(ctx, record, milestone); err != nil {
		p.furthest.put(record.Secret, before)
		p.log.Warn().Err(err).Str("node", record.Node).Str("milestone", string(milestone)).Msg("could not record a boot's progress")
	}
}
