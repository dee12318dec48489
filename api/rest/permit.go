package rest

import (
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/internal/access"
)

// Caller is who sent the request. Every read and every write is made in its name.
func (r *Request) Caller() model.Caller {
	client := r.ClientAddress()
	if agent := strings.TrimSpace(r.HTTP.UserAgent()); strings.HasPrefix(agent, "Mozilla/") && r.HTTP.Header.Get("Origin") != "" {
		client = "web browser at " + client // Its own name is long, and names most other browsers too.
	} else if agent != "" {
		client = model.Brief(agent) + " at " + client
	}
	caller := model.Caller{
		Actor:  model.Actor{User: r.User, UserID: r.UserID, Project: r.Project, Client: client, RequestID: r.ID},
		Rights: r.Rights, Rules: r.permitted,
	}
	if r.Route != nil && !slices.Contains(r.permitted, r.Route.Rule) {
		caller.Rules = append(slices.Clip(r.permitted), r.Route.Rule)
	}
	return caller
}

// Permit refuses a caller who does not meet the route's rule, and any others, on something with these holders. The
// handler of a route whose rule has a subject must call it, or its answer is withheld.
func (r *Request) Permit(holders access.Holders, others ...*access.Rule) error {
	for _, rule := range append([]*access.Rule{r.Route.Rule}, others...) {
		if err := r.PermitAlso(holders, rule); err != nil {
			return err
		}
	}
	return nil
}

// PermitAlso is Permit for a rule about something other than what the route is about.
func (r *Request) PermitAlso(holders access.Holders, rule *access.Rule) error {
	if !r.Rights.MayEverywhere(rule) {
		project := r.Rights.Through(rule, holders)
		if project == "" {
			return r.Caller().Forbid(rule)
		}
		r.Project = project
	}
	if !slices.Contains(r.permitted, rule) {
		r.permitted = append(r.permitted, rule)
	}
	return nil
}

// OwnerOfNew returns the owner of what the route creates: the one that is named, or else the caller's project. Naming
// a project that is not theirs is a refusal of the given kind.
func (r *Request) OwnerOfNew(named *string, foreign model.RefusalKind) (*string, error) {
	rule := r.Route.Rule
	if r.Rights.MayEverywhere(rule) {
		return named, nil
	}
	projects := r.Rights.Where(rule.Owner)
	choices := strings.Join(projects, " or ")
	switch isNamed := named != nil && *named != ""; {
	case isNamed && !slices.Contains(projects, *named):
		return nil, model.Refuse(foreign, "User %s may %s only with the owner %s.", r.User, rule.Action, choices)
	case isNamed:
		r.Project = *named
	case len(projects) != 1:
		return nil, Invalid("User %s has several projects, so give the owner: %s.", r.User, choices)
	default:
		r.Project = projects[0]
	}
	return new(r.Project), nil
}

// checkPermitted makes a handler that forgets Permit fail, rather than answer.
func (r *Request) checkPermitted() error {
	rule := r.Route.Rule
	if rule.Subject == access.Anywhere || r.Rights.MayEverywhere(rule) || slices.Contains(r.permitted, rule) {
		return nil
	}
	return fmt.Errorf("the handler of %s %s has not checked its rule", r.Route.Method, r.Route.Pattern)
}
