package ops

import (
	"net/http"
	"net/url"
	"strings"

	"unironic/api/rest"
	"unironic/conductor/console"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/openfiles"
)

// A process serves maxViewers consoles. Of those, maxScreens may be screens, which take 5 MiB each.
const maxViewers, maxScreens = 128, 32

func (h *Handlers) consoleRoute() rest.Route {
	return rest.Route{
		Method: http.MethodGet, Pattern: "/unironic/nodes/{node}/console", Rule: access.UseConsole, Acts: true,
		Status: http.StatusSwitchingProtocols, Args: rest.Members{"screen": rest.LooseBool}, Handle: h.openConsole,
	}
}

// consolePath is where the caller can open a node's console, or empty.
func (h *Handlers) consolePath(r *rest.Request, node *model.Node) string {
	if node == nil || !r.Rights.May(access.UseConsole, node.Holders()) || console.Require(node) != nil {
		return ""
	}
	return "/unironic/nodes/" + node.UUID + "/console"
}

func (h *Handlers) openConsole(r *rest.Request) (any, error) {
	if !fromOwnPage(r) {
		return nil, model.Refuse(model.Forbidden, "A web page of another site may not open a console. "+
			"If the page is this service's, behind a proxy, give its address as --public-url.")
	}
	node, err := h.permittedNode(r)
	// A project learns nothing of a console that it may not open.
	if err != nil && !r.Rights.MayEverywhere(access.UseConsole) {
		return nil, err
	}
	if !strings.EqualFold(r.HTTP.Header.Get("Upgrade"), "websocket") {
		r.SetHeader("Upgrade", "websocket")
		return nil, rest.Refuse(http.StatusUpgradeRequired, "A console is a WebSocket: use `unironic console` or the "+
			"dashboard. A proxy must pass on the headers Upgrade and Connection.")
	}
	socket := &consoleSocket{handlers: h, request: r, wantsScreen: r.Args.Flag("screen"), refusal: err}
	if err == nil {
		socket.refusal = socket.attach(node)
	}
	// A screen is for a web page, and a browser does not tell a page why a handshake failed.
	if socket.refusal != nil && !socket.wantsScreen {
		return nil, socket.refusal
	}
	return socket, nil
}

// fromOwnPage keeps other sites from using a browser's saved password, which it also sends with a WebSocket's handshake.
// A page cannot set or omit any of these headers. Other clients send no Origin.
func fromOwnPage(r *rest.Request) bool {
	header := r.HTTP.Header
	if site := header.Get("Sec-Fetch-Site"); site != "" || header.Get("Origin") == "" {
		return site == "" || site == "same-origin" || site == "none"
	}
	origin, err := url.Parse(header.Get("Origin"))
	if err != nil || origin.Host == "" {
		return false
	}
	forwarded, _, _ := strings.Cut(header.Get("X-Forwarded-Host"), ",")
	hosts := []string{r.HTTP.Host, strings.TrimSpace(forwarded)}
	if public, err := url.Parse(r.BaseURL()); err == nil {
		hosts = append(hosts, public.Host)
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[origin.Scheme]
	for _, host := range hosts {
		if strings.EqualFold(strings.TrimSuffix(host, defaultPort), origin.Host) {
			return true
		}
	}
	return false
}

// attach takes the socket's places and its viewer, which detach gives back.
func (s *consoleSocket) attach(node *model.Node) (err error) {
	defer func() {
		if err != nil {
			s.detach()
		}
	}()
	h, r := s.handlers, s.request
	if !openfiles.MayLinger(r.HTTP.Context()) {
		return model.Refuse(model.Unavailable,
			"This process's limit on open files leaves no room for another console. Try again later.")
	}
	if !s.takePlace(h.viewers) {
		return model.Refuse(model.Unavailable, "This process already serves %d consoles. Try again later.", maxViewers)
	}
	if s.wantsScreen && !s.takePlace(h.screens) {
		return model.Refuse(model.Unavailable,
			"This process already serves %d consoles to browsers. Use `unironic console`, or try again later.", maxScreens)
	}
	s.nodeUUID = node.UUID
	s.viewer, err = h.intake.AttachConsole(r.Ctx, node.ID, r.Caller())
	return err
}

func (s *consoleSocket) takePlace(places chan struct{}) bool {
	select {
	case places <- struct{}{}:
		s.places = append(s.places, places)
		return true
	default:
		return false
	}
}

func (s *consoleSocket) detach() {
	if s.viewer != nil {
		s.viewer.Close()
	}
	for _, places := range s.places {
		<-places
	}
	s.places = nil
}
