package redfish

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"unironic/drivers"
	"unironic/drivers/redfish/scrub"
	"unironic/internal/sleep"
)

const (
	// statusKey marks a body as an error, and leftOutKey lists in the root what the tree lacks. Both are in Redfish's
	// form for annotations, which clients ignore.
	statusKey  = "@Unironic.Status"
	leftOutKey = "@Unironic.LeftOut"

	maxTreePages   = 64
	maxTreeNesting = 32
	// maxSilences ends the reading of a BMC that is gone, and maxRefusedLogins that of one that may lock the account.
	maxSilences, maxRefusedLogins = 3, 2
)

// TreeOptions bound ReadTree. Zero fields get their defaults.
type TreeOptions struct {
	Requests int
	// Bytes is of the bodies as indented JSON.
	Bytes int
	// Depth counts the links from the service root.
	Depth int
	Time  time.Duration
	// Pause comes before a request is repeated.
	Pause time.Duration
	// Progress is called before each resource is read.
	Progress func(read, waiting int)
}

func (o TreeOptions) withDefaults() TreeOptions {
	o.Requests, o.Bytes, o.Depth = cmp.Or(o.Requests, 5000), cmp.Or(o.Bytes, 32<<20), cmp.Or(o.Depth, 16)
	o.Time, o.Pause = cmp.Or(o.Time, 15*time.Minute), cmp.Or(o.Pause, 2*time.Second)
	return o
}

// Tree is what a BMC answers to GET requests, without what identifies the machine, its network or its people.
type Tree struct {
	// Bodies has the format that the simulator replays.
	Bodies map[string]map[string]any
	// LeftOut has a sentence for each reason why a linked resource is not in Bodies.
	LeftOut []string
}

// treeRead is one ReadTree, with what it has used up.
type treeRead struct {
	*operation
	options TreeOptions
	links   treeLinks
	// accounts are read only for the names that are to be taken out of the bodies.
	bodies, accounts scrub.Bodies
	// stored has the paths of both, in lower case.
	stored map[string]bool

	requests, bytes, silences, refusedLogins int
}

// ReadTree follows the BMC's links from its service root, one GET at a time. When it meets a limit, it returns what it
// has.
func (m *Machine) ReadTree(ctx context.Context, options TreeOptions) (Tree, error) {
	return run(ctx, m, "record the Redfish tree", func(op *operation) (Tree, error) {
		r := &treeRead{
			operation: op, options: options.withDefaults(),
			bodies: scrub.Bodies{}, accounts: scrub.Bodies{}, stored: map[string]bool{},
		}
		r.links = newTreeLinks(op.config.access, r.options.Depth)
		inTime, cancel := context.WithTimeout(ctx, r.options.Time)
		defer cancel()
		if err := r.readAll(inTime); ctx.Err() != nil {
			return Tree{}, contextError(ctx)
		} else if err != nil {
			return Tree{}, err
		}
		return r.scrubbed(), nil
	})
}

func (r *treeRead) readAll(ctx context.Context) error {
	if _, err := r.service.serviceRoot(ctx); err != nil {
		return err
	}
	for _, root := range []string{r.config.access.root + "/", r.config.access.root} {
		if r.bodies[defaultRoot] == nil {
			r.read(ctx, treeLink{target: root, path: defaultRoot})
		}
	}
	if root := r.bodies[defaultRoot]; root == nil || root[statusKey] != nil {
		return fmt.Errorf("%w: the service root cannot be read", drivers.ErrUnreachable)
	}
	r.noteRefusedSessions()
	for next, more := r.links.next(); more; next, more = r.links.next() {
		// HPE's links differ in case. On other BMCs only one of two such spellings may work.
		if r.stored[strings.ToLower(next.path)] {
			continue
		}
		if limit := r.limitReached(ctx); limit != "" {
			r.links.leaveOut("not read, since "+limit, next.path)
			continue
		}
		if r.options.Progress != nil {
			r.options.Progress(len(r.bodies), r.links.waiting())
		}
		r.read(ctx, next)
	}
	return nil
}

func (r *treeRead) limitReached(ctx context.Context) string {
	switch {
	case ctx.Err() != nil:
		return fmt.Sprintf("the limit of %s was reached", r.options.Time)
	case r.requests >= r.options.Requests:
		return fmt.Sprintf("the limit of %d requests was reached", r.options.Requests)
	case r.bytes >= r.options.Bytes:
		return fmt.Sprintf("the limit of %.3g MiB was reached", float64(r.options.Bytes)/(1<<20))
	case r.silences >= maxSilences:
		return "the BMC stopped answering"
	case r.refusedLogins >= maxRefusedLogins:
		return "the BMC began to refuse the login"
	}
	return ""
}

// noteRefusedSessions lets the replay of a BMC that takes only Basic authentication do the same.
func (r *treeRead) noteRefusedSessions() {
	r.service.mu.Lock()
	defer r.service.mu.Unlock()
	if r.service.root != nil && r.service.root.Links.Sessions != "" && r.service.noSession != nil {
		status := http.StatusNotImplemented
		if refusal := refused(r.service.noSession); refusal != nil && refusal.status >= http.StatusBadRequest {
			status = refusal.status
		}
		r.bodies[strings.TrimRight(string(localLink(string(r.service.root.Links.Sessions))), "/")] =
			errorBody(status, "The recorded BMC gave no session.")
	}
}

// read stores a resource, or the error that came in its place, and notes its links.
func (r *treeRead) read(ctx context.Context, from treeLink) {
	body, size := r.body(ctx, from)
	if body == nil {
		return
	}
	if body[statusKey] == nil {
		size += r.addPages(ctx, from, body, size)
	}
	if r.bytes += size; r.bytes > r.options.Bytes {
		r.links.leaveOut("not read, since "+r.limitReached(ctx), from.path)
		return
	}
	r.stored[strings.ToLower(from.path)] = true
	r.links.addFrom(from, body)
	if from.account {
		r.accounts[from.path] = body
	} else {
		r.bodies[from.path] = body
	}
}

// body returns nil for a resource that is not there, which is what the replay says of every path that it lacks.
func (r *treeRead) body(ctx context.Context, from treeLink) (body map[string]any, size int) {
	got, err := r.get(ctx, from.target)
	switch {
	case ctx.Err() != nil:
		r.links.leaveOut("not read, since "+r.limitReached(ctx), from.path)
		return nil, 0
	case err != nil:
		r.links.leaveOut("recorded as an error, since no usable answer came", from.path)
		return errorBody(http.StatusBadGateway, "The recorded BMC gave no usable answer: "+err.Error()), 0
	case got.status == http.StatusNotFound:
		return nil, 0
	}
	body, size, err = decodeWhole(got, from.archiveFile)
	switch {
	case got.status >= http.StatusBadRequest && got.status < 600:
		if err != nil {
			body = errorBody(got.status, quote(errorText(got.body[:min(len(got.body), maxRefusal)], nil), nil))
		}
		body[statusKey] = got.status
	case err != nil || !got.ok():
		r.links.leaveOut("recorded as an error, since no usable answer came", from.path)
		return errorBody(http.StatusBadGateway, fmt.Sprintf("The recorded BMC answered HTTP %d with no JSON object, "+
			"or with one of more than %d levels.", got.status, maxTreeNesting)), 0
	default:
		delete(body, statusKey)
	}
	return body, size
}

func errorBody(status int, message string) map[string]any {
	return map[string]any{
		statusKey: status, "error": map[string]any{"code": "Base.1.0.GeneralError", "message": message},
	}
}

// get returns the answer whatever its status. It asks again after a dropped connection, and while the BMC is busy.
func (r *treeRead) get(ctx context.Context, target string) (got *answer, err error) {
	const attempts, attemptsIfBusy = 2, 5
	for attempt := 1; ; attempt++ {
		started := time.Now()
		got, err = r.send(ctx, request{method: http.MethodGet, link: target, maxAnswer: maxLogAnswer})
		_, tooLarge := errors.AsType[oversizeError](err)
		silent := errors.Is(err, drivers.ErrUnreachable) && !tooLarge
		busy := err == nil && !got.ok() && (got.status == http.StatusServiceUnavailable ||
			errors.Is(newRefusal(http.MethodGet, got), drivers.ErrBusy))
		dropped := silent && time.Since(started) < r.service.pool.transport.timeouts.Read
		if (busy && attempt < attemptsIfBusy || dropped && attempt < attempts) && sleep.For(ctx, r.options.Pause) {
			continue
		}
		if r.silences++; !silent {
			r.silences = 0
		}
		return got, err
	}
}

// send differs from the service's in that 403 is an answer like any other, and no reason to log in again.
func (r *treeRead) send(ctx context.Context, get request) (*answer, error) {
	r.requests++
	as, _, err := r.service.credential(ctx)
	if errors.Is(err, drivers.ErrCredentials) {
		r.refusedLogins = maxRefusedLogins
	}
	if err != nil {
		return nil, err
	}
	if !slices.Contains(r.secrets, as.token) { // It is to be scrubbed even if the session ends meanwhile.
		r.secrets = append(r.secrets, as.token)
	}
	got, err := r.service.pool.transport.send(ctx, r.service.access, as, get)
	if err != nil || got.status != http.StatusUnauthorized {
		return got, err
	}
	if as.token != "" {
		if renewed, err := r.service.send(ctx, get, nil); !errors.Is(err, drivers.ErrCredentials) {
			if refusal := refused(err); refusal != nil {
				return &answer{status: refusal.status, body: []byte(refusal.text)}, nil //nolint:nilerr // It is recorded.
			}
			return renewed, err
		}
	}
	r.refusedLogins++
	return got, nil
}

// addPages moves the members of a collection's later pages into its first, and returns their size.
func (r *treeRead) addPages(ctx context.Context, from treeLink, first map[string]any, firstSize int) (size int) {
	members, _ := first["Members"].([]any)
	count, _ := first["Members@odata.count"].(json.Number)
	total, _ := count.Int64()
	for page, pages := first, 1; ; pages++ {
		next := takeNextLink(page)
		if next == "" && isLogEntries(from.path) && int64(len(members)) < total {
			next = string(withQuery(link(from.target), "$skip", len(members)))
		} else if next == "" {
			return size
		}
		var pageSize int
		if page = nil; pages < maxTreePages && firstSize+size < maxLogAnswer/2 && r.limitReached(ctx) == "" {
			if got, err := r.get(ctx, next); err == nil && got.ok() {
				page, pageSize, _ = decodeWhole(got, "") // The page is then nil.
			}
		}
		if page == nil {
			r.links.leaveOut("without their later pages", from.path)
			return size
		}
		more, _ := page["Members"].([]any)
		// A log that grows repeats some members. A BMC that ignores $skip repeats all.
		if more = withoutThoseIn(members, more); len(more) == 0 {
			return size
		}
		members = append(members, more...)
		first["Members"], size = members, size+pageSize
	}
}

func takeNextLink(page map[string]any) (next string) {
	for _, key := range []string{"@odata.nextLink", "Members@odata.nextLink"} {
		if text, _ := page[key].(string); text != "" {
			next = text
			delete(page, key)
		}
	}
	return next
}

func withoutThoseIn(earlier, members []any) []any {
	name := func(member any) string {
		if object, _ := member.(map[string]any); object["@odata.id"] != nil {
			return fmt.Sprint(object["@odata.id"], object["Id"])
		}
		return fmt.Sprint(member)
	}
	seen := map[string]bool{}
	for _, member := range earlier {
		seen[name(member)] = true
	}
	return slices.DeleteFunc(members, func(member any) bool { return seen[name(member)] })
}

// decodeWhole keeps every field and digit. It also unpacks a registry, and returns the size that the body has in a file.
func decodeWhole(got *answer, archiveFile string) (body map[string]any, size int, err error) {
	text := got.body
	if archiveFile != "" {
		text = unzip(text, archiveFile)
	}
	if packed, err := gzip.NewReader(bytes.NewReader(text)); err == nil {
		text, _ = io.ReadAll(io.LimitReader(packed, maxRegistrySize)) // A truncated file fails to decode.
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))))
	decoder.UseNumber()
	if decoder.Decode(&body) != nil || body == nil {
		return nil, 0, errors.New("no JSON object")
	}
	indentation, deepest := measure(body, 1)
	if deepest > maxTreeNesting {
		return nil, 0, errors.New("nested too deeply")
	}
	return body, len(text) + indentation, nil
}

// measure returns how many bytes indenting a value adds, and its deepest level.
func measure(value any, level int) (indentation, deepest int) {
	indentation, deepest = 2*(level+1), level
	add := func(inner any) {
		more, reached := measure(inner, level+1)
		indentation, deepest = indentation+more, max(deepest, reached)
	}
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			add(inner)
		}
	case []any:
		for _, inner := range value {
			add(inner)
		}
	}
	return indentation, deepest
}

// scrubbed takes the list of what is left out through the scrubber too, since it names paths.
func (r *treeRead) scrubbed() Tree {
	notes := []any{}
	for _, sentence := range r.links.leftOutSentences() {
		notes = append(notes, sentence)
	}
	r.bodies[defaultRoot][leftOutKey] = notes
	tree := Tree{Bodies: scrub.Tree(r.bodies, scrub.Known{
		Host: r.config.access.host, Username: r.config.access.username,
		Secrets: append(r.service.secrets(), r.secrets...), Accounts: r.accounts,
	})}
	notes, _ = tree.Bodies[defaultRoot][leftOutKey].([]any)
	for _, sentence := range notes {
		tree.LeftOut = append(tree.LeftOut, fmt.Sprint(sentence))
	}
	return tree
}
