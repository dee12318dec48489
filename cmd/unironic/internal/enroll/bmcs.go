package enroll

import (
	"context"
	"maps"
	"slices"
	"sync"

	"unironic/cmd/unironic/internal/enroll/inventory"
	"unironic/drivers/driverinfo"
	"unironic/drivers/probe"
)

const (
	bmcsAtOnce = 64
	// mostRefusals is how many BMCs may refuse a login that none has accepted. It may be a directory's account, which
	// counts the failures of them all.
	mostRefusals = 3
)

type login struct{ username, password string }

func loginOf(n *node) login { return login{n.BMC.Username, n.BMC.Password} }

// tally counts how a login has fared.
type tally struct{ accepted, refused, unanswered int }

// bmcChecker asks the rows' BMCs which nodes fit them. What goes wrong becomes a row's fault.
type bmcChecker struct {
	options probe.Options
	// count is called once for each row.
	count func()

	mu     sync.Mutex
	logins map[login]tally
	// someSilent means that a BMC could not be reached.
	someSilent bool
}

func newBMCChecker(options probe.Options, count func()) *bmcChecker {
	return &bmcChecker{options: options, count: count, logins: map[login]tally{}}
}

func (c *bmcChecker) checkAll(ctx context.Context, nodes []*node) error {
	// A BMC has few sessions and counts failed logins, so the rows of one with several systems take turns.
	bmcs := map[string]*sharedBMC{}
	for len(nodes) > 0 {
		var now []*node
		now, nodes = c.nextRound(nodes)
		turns := map[*sharedBMC][]*node{}
		for _, n := range now {
			address := driverinfo.JoinHost(n.BMC.Host, n.BMC.Port) + n.BMC.Prefix + " " + n.BMC.Protocol
			if bmcs[address] == nil {
				bmcs[address] = &sharedBMC{refusedUsers: map[string]*node{}}
			}
			turns[bmcs[address]] = append(turns[bmcs[address]], n)
		}
		err := inParallel(ctx, slices.Collect(maps.Keys(turns)), bmcsAtOnce, func(ctx context.Context, bmc *sharedBMC) error {
			for _, n := range turns[bmc] {
				if c.checkInTurn(ctx, bmc, n); ctx.Err() != nil {
					return ctx.Err()
				}
				c.count()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// nextRound lets only a few rows try a login that is new, or that has only been refused.
func (c *bmcChecker) nextRound(nodes []*node) (now, later []*node) {
	trying := map[login]int{}
	for _, n := range nodes {
		switch past := c.logins[loginOf(n)]; {
		case past.accepted > 0, past.refused == 0 && past.unanswered > 0:
			now = append(now, n)
		case past.refused >= mostRefusals:
			n.Refuse("its login is not tried, lest the account be locked: %d other BMCs have refused it", past.refused)
			c.count()
		case past.refused+trying[loginOf(n)] < mostRefusals:
			trying[loginOf(n)]++
			now = append(now, n)
		default:
			later = append(later, n)
		}
	}
	return now, later
}

// sharedBMC is what earlier rows have learned of a BMC. One goroutine has it at a time.
type sharedBMC struct {
	silentTo     *node
	refusedUsers map[string]*node
}

func (c *bmcChecker) checkInTurn(ctx context.Context, bmc *sharedBMC, n *node) {
	switch refused := bmc.refusedUsers[n.BMC.Username]; {
	case bmc.silentTo != nil:
		n.Refuse("its BMC has not answered for %s", bmc.silentTo.Place)
	case refused != nil:
		n.Refuse("its login is not tried, lest the account be locked: its BMC has refused that of %s", refused.Place)
	case n.BMC.Username != "" && n.BMC.Password == "":
		n.Refuse("it has a user name and no password; if the BMC takes that, give --no-check")
	default:
		report := c.check(ctx, n)
		c.mu.Lock()
		defer c.mu.Unlock()
		past := c.logins[loginOf(n)]
		switch {
		case report.Login != nil && report.Login.Verdict == probe.Yes:
			past.accepted++
		case report.Login != nil:
			past.refused++
			bmc.refusedUsers[n.BMC.Username] = n
		case report.Problem != nil && report.Problem.Code == probe.Unreachable:
			c.someSilent, bmc.silentTo = true, n
			fallthrough
		default:
			past.unanswered++
		}
		c.logins[loginOf(n)] = past
	}
}

// check fits the row to its machine, or gives it a fault.
func (c *bmcChecker) check(ctx context.Context, n *node) (report probe.Report) {
	bmc, err := probe.Connect(ctx, *n.BMC, c.options)
	if err == nil {
		defer bmc.Close(ctx)
		report, err = bmc.ReadBoot(ctx)
	}
	problem := report.Problem
	switch {
	case err != nil:
		n.Refuse("%s", inventory.InTermsOfColumns(err.Error()))
	// Whoever names a boot interface knows a way that the BMC does not show.
	case problem == nil, problem.Code == probe.NoWay && n.Fields["boot_interface"] != nil:
		n.unverified = bmc.Target.Settings[inventory.VerifyCAKey] != n.BMC.Settings[inventory.VerifyCAKey]
		n.Fit(bmc.Target, report.Node)
	default:
		n.Refuse("%s: %s", problem.Code.At(report.Address), inventory.InTermsOfColumns(problem.Text))
	}
	return report
}
