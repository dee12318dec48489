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
	// MilestoneUnsignedLoader comes with MilestoneLoader, on a machine with secure boot.
	MilestoneUnsignedLoader Milestone = "the machine fetched an unsigned boot loader"
)

const (
	// repeatAfter is how soon the same milestone is reported again. It is short because a machine that is reset boots
	// the same record again.
	repeatAfter   = 5 * time.Second
	reportTimeout = 5 * time.Second
)

// Progress reports milestones and refusals to Records. It never fails: a boot goes on even if its progress is not stored.
type Progress struct {
	records Records
	log     zerolog.Logger

	mu sync.Mutex
	// reported is emptied every repeatAfter, which also bounds it.
	reported map[report]bool
	since    time.Time
}

type report struct {
	boot, what string
}

// NewProgress returns a Progress that has seen nothing.
func NewProgress(records Records, log zerolog.Logger) *Progress {
	return &Progress{records: records, log: log}
}

// Reached notes that a record's machine got this far.
func (p *Progress) Reached(ctx context.Context, record Record, milestone Milestone) {
	if record.Method == MethodDisk {
		return
	}
	// A BMC reads one ISO in thousands of requests.
	if (milestone == MilestoneISOProbed || milestone == MilestoneISORead) &&
		(slices.Contains(record.Reached, milestone) || !p.firstReport(report{record.Secret, string(milestone)})) {
		return
	}
	p.store(ctx, record, func(ctx context.Context) error { return p.records.Reached(ctx, record, milestone) })
}

// store outlasts the request: a client that hangs up after its last byte has still reached the milestone.
func (p *Progress) store(ctx context.Context, record Record, write func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
	defer cancel()
	if err := write(ctx); err != nil {
		p.log.Warn().Err(err).Str("node", record.Node).Msg("could not record a boot's progress")
	}
}

func (p *Progress) firstReport(r report) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.since) > repeatAfter {
		p.reported, p.since = map[report]bool{}, time.Now()
	}
	if p.reported[r] {
		return false
	}
	p.reported[r] = true
	return true
}
