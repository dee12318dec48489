package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrUnreadable matches the failure to decrypt or decode a stored value.
var ErrUnreadable = errors.New("cannot be decoded")

// Unreadable makes an ErrUnreadable. The cause must not quote the value, which may hold secrets.
func Unreadable(what, cause string) error { return fmt.Errorf("%s %w: %s", what, ErrUnreadable, cause) }

var operations = []Operation{
	OpVerify, OpInspect, OpClean, OpDeploy, OpUndeploy, OpAdopt, OpService, OpRescue, OpUnrescue, OpPower,
	OpReconfigure, OpCleanUpAbort,
}

// DecodePlan reads a stored plan, or fails with ErrUnreadable. What a newer release has added goes into Unknown.
func DecodePlan(stored []byte) (*Plan, error) {
	const what = "the stored plan"
	plan, field, err := DecodeKnown[Plan](stored)
	if err != nil {
		return nil, Unreadable(what, err.Error())
	}
	plan.Unknown = field
	for part := &plan; part != nil; part = part.Suspended {
		if damage := part.damage(); damage != "" && field == "" {
			return nil, Unreadable(what, damage)
		}
		plan.Unknown = cmp.Or(plan.Unknown, part.unknownValue())
		// Readers index the steps by the cursor, whatever a newer release means by it.
		part.Next = min(max(part.Next, 0), len(part.Steps))
	}
	return &plan, nil
}

// damage says what no release would have stored, or is empty.
func (p *Plan) damage() string {
	switch {
	case p.Operation == "":
		return "it names no operation"
	case p.Next < 0 || p.Next > len(p.Steps):
		return fmt.Sprintf("its cursor is at %d, and it has %d steps", p.Next, len(p.Steps))
	case slices.ContainsFunc(slices.Concat(p.Steps, p.Cleanup), func(step Step) bool { return step.Name == "" }):
		return "one of its steps has no name"
	default:
		return ""
	}
}

func (p *Plan) unknownValue() string {
	if !slices.Contains(operations, p.Operation) {
		return fmt.Sprintf("the operation %q", Brief(string(p.Operation)))
	}
	if p.Interrupt != nil && p.Interrupt.Verb != "abort" && p.Interrupt.Verb != "deleted" {
		return fmt.Sprintf("the deferred verb %q", Brief(p.Interrupt.Verb))
	}
	for _, step := range slices.Concat(p.Steps, p.Cleanup) {
		if step.unknown != "" {
			return step.unknown
		}
	}
	return ""
}

// DecodeKnown is Decode for a value that a newer release may have stored. It also names the first field that T lacks,
// as in `the field "x"`. Its errors quote nothing of the value.
func DecodeKnown[T any](stored []byte) (value T, unknown string, err error) {
	if !json.Valid(stored) {
		return value, "", errors.New("it is not JSON")
	}
	strict := json.NewDecoder(bytes.NewReader(stored))
	strict.UseNumber()
	strict.DisallowUnknownFields()
	if err = strict.Decode(&value); err == nil {
		return value, "", nil
	}
	// The package has no type for this error.
	if field, found := strings.CutPrefix(err.Error(), "json: unknown field "); found {
		unknown, value = "the field "+Brief(field), *new(T)
		if err = Decode(stored, &value); err == nil {
			return value, unknown, nil
		}
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return value, "", fmt.Errorf("its field %q has the wrong type", Brief(mismatch.Field))
	}
	return value, "", errors.New("it has a value of the wrong form")
}
