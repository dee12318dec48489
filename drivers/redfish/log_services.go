package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"unironic/drivers"
	"unironic/internal/redact"
)

// The limits of one read of the hardware logs.
const (
	maxLogRequests = 150
	maxLogBytes    = 32 << 20
	maxLogAnswer   = 16 << 20
	maxLogs        = 3
	// maxLogOwners is for managers and for chassis, each. maxLogServices is for each of those.
	maxLogOwners, maxLogServices = 2, 8
	maxLogName                   = 40
	// largeLogPagesAtOnce bounds the memory that a pool needs when many machines fail together.
	largeLogPagesAtOnce = 8
)

var (
	// otherLogs are about people and the BMC itself, or hold no events. Dell's Lclog and HPE's IEL record each login.
	otherLogs = regexp.MustCompile(`(?i)audit|secur|journal|dump|post.?code|host.?log|debug|diagnos|maintenance|` +
		`session|access|operat|^(lclog|iel|sl|salog|activelog|faultlist|runlog|fdr)$`)
	// hardwareLogs are known wherever they are, and systemLogs unless they are a manager's.
	hardwareLogs = regexp.MustCompile(`(?i)^(sel|iml|platform.?log|system.?event.?log|hardware.*)$`)
	systemLogs   = regexp.MustCompile(`(?i)^(event.?log|log1?|logs)$`)

	errLogTooLong = errors.New("the log's newest entries are out of reach")
)

type logService struct {
	Name           string
	LogEntryType   string
	LogPurposes    []string
	ServiceEnabled flag
	Entries        link

	id string
	// known means that it is a hardware log for certain.
	known bool
}

// logRead is one read of the hardware logs, with what it has used up.
type logRead struct {
	*operation
	requests, bytes int
	visited         map[string]bool
	// registries has the messages of each registry that was asked for, by its prefix.
	registries map[string]map[string]registryMessage
}

// HardwareLogs reads the logs that the system, its managers and its chassis keep of the hardware.
func (m *Machine) HardwareLogs(ctx context.Context) ([]drivers.Log, error) {
	return run(ctx, m, "read the hardware log", func(op *operation) ([]drivers.Log, error) {
		read := &logRead{
			operation: op, visited: map[string]bool{}, registries: map[string]map[string]registryMessage{},
		}
		services, err := read.findServices(ctx)
		if err != nil {
			return nil, err
		}
		var logs []drivers.Log
		var missing, failed error
		for _, service := range services[:min(len(services), maxLogs)] {
			log, err := read.log(ctx, service.Entries)
			switch {
			case err == nil:
				log.Name = redact.Line(service.id, maxLogName)
				if slices.ContainsFunc(logs, func(other drivers.Log) bool { return other.Name == log.Name }) {
					log.Name += fmt.Sprint(" ", len(logs)+1)
				}
				logs = append(logs, log)
			case absent(err):
				missing = refused(err).as(drivers.ErrUnsupported)
			case errors.Is(err, drivers.ErrCredentials): // A further try would count towards locking the account.
				return logs, err
			default:
				failed = cmp.Or(failed, err)
			}
		}
		if len(logs) == 0 {
			return nil, cmp.Or(failed, missing)
		}
		return logs, failed
	})
}

// findServices returns at least one. Logs of unknown purpose count only if there is no known one.
func (r *logRead) findServices(ctx context.Context) ([]logService, error) {
	system, err := r.system(ctx)
	if err != nil {
		return nil, err
	}
	services, err := r.servicesAt(ctx, system.LogServices, false)
	if err != nil {
		return nil, err
	}
	managers, chassis := system.managers(), system.Links.Chassis
	if len(managers) == 0 {
		if managers, err = r.onlyManager(ctx); err != nil {
			return nil, err
		}
	}
	managers = managers[:min(len(managers), maxLogOwners)]
	for i, from := range slices.Concat(managers, chassis[:min(len(chassis), maxLogOwners)]) {
		var owner struct{ LogServices link }
		if err := r.readIfThere(ctx, from, &owner); err != nil {
			return nil, err
		}
		more, err := r.servicesAt(ctx, owner.LogServices, i < len(managers))
		if err != nil {
			return nil, err
		}
		services = append(services, more...)
	}
	if slices.ContainsFunc(services, func(s logService) bool { return s.known }) {
		return slices.DeleteFunc(services, func(s logService) bool { return !s.known }), nil
	}
	if len(services) == 0 {
		return nil, fmt.Errorf("%w: the BMC shows no hardware log", drivers.ErrUnsupported)
	}
	return services, nil
}

// onlyManager is for a system that names none. Of several, any might be another system's.
func (r *logRead) onlyManager(ctx context.Context) ([]link, error) {
	root, err := r.service.serviceRoot(ctx)
	if err != nil {
		return nil, err
	}
	var list collection
	if err := r.readIfThere(ctx, root.Managers, &list); err != nil || len(list.Members) != 1 {
		return nil, err
	}
	return list.Members, nil
}

func (r *logRead) servicesAt(ctx context.Context, from link, ofManager bool) ([]logService, error) {
	var list collection
	if err := r.readIfThere(ctx, from, &list); err != nil {
		return nil, err
	}
	members := slices.DeleteFunc(list.Members, func(l link) bool { return otherLogs.MatchString(l.id()) })
	var services []logService
	for _, member := range members[:min(len(members), maxLogServices)] {
		s := logService{id: member.id()}
		if err := r.readIfThere(ctx, member, &s); err != nil {
			return nil, err
		}
		entries := normalPath(string(s.Entries))
		// The name tells Supermicro's two Log1 apart. A known id outweighs it.
		isOther := otherLogs.MatchString(s.Name) && !hardwareLogs.MatchString(s.id) ||
			slices.Equal(s.LogPurposes, []string{"Security"})
		if s.Entries == "" || isOther || r.visited[entries] || s.ServiceEnabled == (flag{known: true}) {
			continue
		}
		r.visited[entries] = true
		s.known = hardwareLogs.MatchString(s.id) || s.LogEntryType == "SEL" || !ofManager && systemLogs.MatchString(s.id)
		services = append(services, s)
	}
	return services, nil
}

// readIfThere leaves out empty if the resource is missing, or has been read already: Lenovo links its logs three times.
func (r *logRead) readIfThere(ctx context.Context, from link, out any) error {
	key := normalPath(string(from))
	if from == "" || r.visited[key] {
		return nil
	}
	r.visited[key] = true
	if err := r.read(ctx, from, out); !absent(err) {
		return err
	}
	return nil
}

func (r *logRead) read(ctx context.Context, from link, out any) error {
	return r.send(ctx, request{link: string(from)}, out)
}

func (r *logRead) send(ctx context.Context, get request, out any) error {
	if r.requests++; r.requests > maxLogRequests || r.bytes > maxLogBytes {
		return fmt.Errorf("%w within %d requests and %d MiB", errLogTooLong, maxLogRequests, maxLogBytes>>20)
	}
	get.method = http.MethodGet
	got, err := r.service.send(ctx, get, nil)
	if err != nil {
		return err
	}
	r.bytes += len(got.body)
	return decode(got, out)
}
