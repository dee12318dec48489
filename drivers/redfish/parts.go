package redfish

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"

	"unironic/drivers"
)

// maxParts bounds the members read from one collection.
const maxParts = 512

// gaps says what to do about a part that is listed and cannot be read.
type gaps bool

const (
	skipGaps   gaps = true
	refuseGaps gaps = false
)

// part is a member of a collection, with its link and the answer that it came from.
type part[T any] struct {
	fields T
	link   link
	source *answer
}

// optional reads a resource that a BMC may lack, in which case the answer is nil.
func (op *operation) optional(ctx context.Context, from link, out any) (*answer, error) {
	if from == "" {
		return nil, nil //nolint:nilnil // Absence is no error here.
	}
	got, err := op.get(ctx, from, out)
	if absent(err) {
		return nil, nil //nolint:nilnil // As above.
	}
	return got, err
}

// required reads a resource without which the operation is not supported.
func (op *operation) required(ctx context.Context, what string, from link, out any) (*answer, error) {
	if from == "" {
		return nil, fmt.Errorf("%w: the BMC has no %s", drivers.ErrUnsupported, what)
	}
	got, err := op.get(ctx, from, out)
	if absent(err) {
		return nil, refused(err).as(drivers.ErrUnsupported)
	}
	return got, err
}

// optionalMembers lists a collection that a BMC need not have.
func (op *operation) optionalMembers(ctx context.Context, from link) ([]link, error) {
	if from == "" {
		return nil, nil
	}
	members, err := op.members(ctx, from)
	if absent(err) {
		return nil, nil
	}
	return members, err
}

// readMembers reads each member of a collection that a BMC need not have.
func readMembers[T any](ctx context.Context, op *operation, from link, missing gaps) ([]part[T], error) {
	members, err := op.optionalMembers(ctx, from)
	if err != nil {
		return nil, err
	}
	return readParts[T](ctx, op, members, missing)
}

func readParts[T any](ctx context.Context, op *operation, links []link, missing gaps) ([]part[T], error) {
	if len(links) > maxParts {
		return nil, fmt.Errorf("%w: the BMC lists more than %d resources like %s",
			drivers.ErrUnsupported, maxParts, links[0])
	}
	var parts []part[T]
	for _, from := range links {
		if from == "" {
			continue
		}
		p := part[T]{link: from}
		var err error
		p.source, err = op.get(ctx, from, &p.fields)
		switch r := refused(err); {
		case err == nil:
			parts = append(parts, p)
		case missing == skipGaps && absent(err):
		case r != nil && r.status == http.StatusNotFound: // It may have gone since it was listed.
			return nil, r.as(drivers.ErrBusy)
		default:
			return nil, err
		}
	}
	return parts, nil
}

// findParts reads parts until it has those with the wanted ids, and returns all that it read, by id. It starts with the
// paths that end in a wanted id, but trusts only the id in the resource.
func findParts[T any](
	ctx context.Context, op *operation, links []link, idOf func(part[T]) string, wanted ...string,
) (map[string]part[T], error) {
	var likely, others []link
	for _, l := range links {
		if slices.Contains(wanted, l.id()) {
			likely = append(likely, l)
		} else {
			others = append(others, l)
		}
	}
	found, missing := map[string]part[T]{}, slices.Clone(wanted)
	for _, from := range append(likely, others...) {
		if len(missing) == 0 {
			break
		}
		parts, err := readParts[T](ctx, op, []link{from}, refuseGaps)
		if err != nil {
			return nil, err
		}
		for _, p := range parts {
			id := idOf(p)
			if _, seen := found[id]; !seen {
				found[id] = p
			}
			missing = slices.DeleteFunc(missing, func(other string) bool { return other == id })
		}
	}
	return found, nil
}

// id is the last part of the path, which by the standard is the resource's Id.
func (l link) id() string {
	last := path.Base(string(l))
	if plain, err := url.PathUnescape(last); err == nil {
		return plain
	}
	return last
}

// localLink drops the host from a Location, since a BMC may name itself by an address that we cannot reach.
func localLink(location string) link {
	parsed, err := url.Parse(location)
	if err != nil {
		return ""
	}
	return link(parsed.EscapedPath())
}

func notFound(err error) bool {
	r := refused(err)
	return r != nil && (r.status == http.StatusNotFound || r.status == http.StatusGone)
}
