package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"unironic/api"
	"unironic/api/rest"
	"unironic/cmd/unironic/internal/metrics"
	"unironic/cmd/unironic/internal/storage"
	"unironic/conductor"
	"unironic/conductor/intake"
	"unironic/conductor/rollout"
	"unironic/conductor/socat"
	"unironic/conductor/steps"
	"unironic/conductor/suspects"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/budget"
	"unironic/internal/openfiles"
	"unironic/pxe"
	"unironic/pxe/cache"
	"unironic/pxe/dhcp"
)

// Service is the roles of one process.
type Service struct {
	*Options

	Database *storage.Database
	Intake   *intake.Intake

	log     zerolog.Logger
	process model.Process
	budget  *budget.Budget
	cache   *cache.Cache
	metrics *metrics.Metrics
	// conductor is nil without that role.
	conductor *conductor.Conductor
	files     fileShares
	// sockets is nil if the limit on open files is ample.
	sockets *openfiles.Gate

	api, boot, media, inspector, metricsEndpoint, exporter endpoint
}

// Open takes the ports and opens the storage. Nothing is served or touched until Run.
func Open(ctx context.Context, o *Options) (_ *Service, err error) {
	s := &Service{Options: o, log: o.Logging.Logger(), budget: budget.New(budget.DefaultWait)}
	defer func() {
		if err != nil {
			err = errors.Join(err, ctx.Err(), s.Close()) // Being stopped is no failure, in whichever stage.
		}
	}()
	closeCancelledLookups()
	if err := s.openEndpoints(ctx); err != nil {
		return nil, err
	}
	if s.process, err = s.describeProcess(); err != nil {
		return nil, err
	}
	if s.Database, err = o.Storage.Open(ctx, s.log); err != nil {
		return nil, err
	}
	if err := o.Storage.GuardAgainstRollback(ctx, s.Database, s.log); err != nil {
		return nil, err
	}
	if s.makeAdmin { // The database's lock keeps a second process from writing these files.
		if err := s.provideAdmin(); err != nil {
			return nil, err
		}
	}
	if err := s.openExporterSocket(ctx); err != nil {
		return nil, err
	}
	if err := s.fitOpenFiles(); err != nil {
		return nil, err
	}
	if s.cacheIsNeeded() {
		if err := s.openCache(); err != nil {
			return nil, err
		}
	}
	s.metrics = metrics.New(s.Database.Store, s.Version, s.log)
	s.Intake = intake.New(intake.Config{
		Store: s.Database.Store, Settings: o.settings, RequireMaintenanceReason: o.requireMaintenanceReason,
		Discovery: o.discovery, ProbeFile: s.probeFile, HasProjects: o.Auth.HasProjects(),
	})
	return s, nil
}

func (s *Service) openEndpoints(ctx context.Context) (err error) {
	if s.has(roleConductor) {
		if err := s.socatListen.Check(ctx); err != nil {
			return err
		}
	}
	if s.publicURL, err = cleanURL("--public-url", s.publicURL); err != nil {
		return err
	}
	if s.settings.MediaAPIURL, err = cleanURL("--media-api-url", s.settings.MediaAPIURL); err != nil {
		return err
	}
	s.api, err = openEndpoint(ctx, endpointOptions{
		serve: s.has(roleAPI), listenFlag: "--listen", listen: s.listen, urlFlag: "--api-url", url: s.settings.APIURL,
		certificate: s.TLSCert, privateKey: s.tlsKey,
	}, s.log)
	if err != nil {
		return err
	}
	if s.has(roleAPI) && s.inspectorListen != "" {
		s.inspector.listener, err = listen(ctx, endpointOptions{
			listenFlag: "--inspector-listen", listen: s.inspectorListen, certificate: s.TLSCert, privateKey: s.tlsKey,
		}, s.log)
		if err != nil {
			return err
		}
	}
	if s.metricsListen != "" {
		s.metricsEndpoint.listener, err = listen(ctx, endpointOptions{
			listenFlag: "--metrics-listen", listen: s.metricsListen, certificate: s.TLSCert, privateKey: s.tlsKey,
		}, s.log)
		if err != nil {
			return err
		}
	}
	for _, open := range []endpoint{s.api, s.inspector, s.metricsEndpoint} {
		if open.listener != nil && !open.isLoopback() && !s.Authenticates() && !s.allowUnauthenticated {
			return fmt.Errorf("listening on %s would let anyone on the network in: give --htpasswd-file, "+
				"or --allow-unauthenticated; or have --make-admin make a first user", open.listener.Addr())
		}
	}
	s.boot, err = openEndpoint(ctx, endpointOptions{
		serve: s.has(roleBoot), listenFlag: "--boot-listen", listen: s.bootListen,
		urlFlag: "--boot-url", url: s.settings.BootURL,
		certificate: s.bootTLSCert, privateKey: s.bootTLSKey,
	}, s.log)
	if err != nil {
		return err
	}
	if s.mediaListen == "" {
		s.media.url, err = cleanURL("--media-url", cmp.Or(s.mediaURL, s.boot.url))
	} else {
		s.media, err = openEndpoint(ctx, endpointOptions{
			serve: s.has(roleBoot), listenFlag: "--media-listen", listen: s.mediaListen,
			urlFlag: "--media-url", url: s.mediaURL,
			certificate: s.mediaTLSCert, privateKey: s.mediaTLSKey,
		}, s.log)
	}
	// A plan holds URLs only for virtual media and images. The boot service writes the URLs of a network boot itself.
	s.settings.APIURL, s.settings.BootURL, s.settings.NetworkBootURL = s.api.url, s.media.url, s.boot.url
	return err
}

func (s *Service) openCache() error {
	folder, err := s.Storage.Folder()
	if err != nil {
		return err
	}
	s.cache, err = cache.Open(cache.Config{
		Dir: storage.CacheIn(folder), MaxBytes: int64(s.cacheSize), FileRoots: s.fileRoots,
		CAFile: s.imageCAFile, Sockets: s.sockets, Peers: s.peers, Log: s.log,
	})
	if err != nil {
		return fmt.Errorf("%w; choose a folder that can be written with --data-dir", err)
	}
	for _, file := range s.settings.DefaultFiles() {
		if err := s.cache.CheckURL(file.URL); err != nil {
			return err
		}
	}
	return nil
}

// APIURL returns the address at which agents reach the API.
func (s *Service) APIURL() string { return s.api.url }

// Close releases what Open took.
func (s *Service) Close() error {
	s.api.close()
	s.boot.close()
	s.media.close()
	s.inspector.close()
	s.metricsEndpoint.close()
	s.exporter.close()
	if s.cache != nil {
		s.cache.Close()
	}
	if s.Database == nil {
		return nil
	}
	return s.Database.Close()
}

// Run serves until ctx ends or a part fails. If background is not nil, it is started once all parts are up,
// and an error from it stops the service.
func (s *Service) Run(ctx context.Context, background func(context.Context) error) error {
	stopped := ctx.Err
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	parts, ctx := errgroup.WithContext(ctx)
	if err := s.start(ctx, parts); err != nil {
		stop()
		return errors.Join(err, stopped(), parts.Wait())
	}
	s.log.Info().Str("version", s.Version).Strs("roles", s.roles).
		Str("api", s.api.url).Str("boot", s.boot.url).Msg("ready")
	s.tellSystemd(ctx)
	if background != nil {
		parts.Go(func() error { return background(ctx) })
	}
	parts.Go(func() error { return s.Database.Watch(ctx) })
	parts.Go(func() error {
		manageMemory(ctx, s.budget)
		return nil
	})
	return parts.Wait()
}

// start brings the conductor up before the API, so that the first request finds it.
func (s *Service) start(ctx context.Context, parts *errgroup.Group) error {
	config := api.Config{
		Store: s.Database.Store, Intake: s.Intake, Log: s.log, Budget: s.budget,
		PublicURL: s.publicURL, Auth: s.Auth,
		Metrics: s.metrics.Handler, Observe: s.metrics.RequestAnswered, RolesReady: s.rolesReady,
	}
	var serveAPIs []func() error
	for open, build := range map[*endpoint]func(api.Config) (http.Handler, error){
		&s.api: api.New, &s.inspector: api.NewInspector, &s.metricsEndpoint: api.NewMetricsServer,
		&s.exporter: api.NewExporter,
	} {
		if open.listener == nil {
			continue
		}
		handler, err := build(config)
		if err != nil {
			return err
		}
		if open == &s.api && s.staticImages == roleAPI {
			handler = staticFolder{s.staticDir, isImage}.before(handler)
		}
		server := &http.Server{Handler: handler, ReadTimeout: rest.ReadTimeout, WriteTimeout: rest.WriteTimeout}
		serveAPIs = append(serveAPIs, func() error { return open.serve(ctx, server, s.log) })
	}
	if s.Auth.Keystone != nil {
		parts.Go(func() error {
			s.tryKeystone(ctx)
			return nil
		})
	}
	if err := s.watchStarters(ctx, parts); err != nil {
		return err
	}
	s.recordUptime(ctx, parts)
	s.watchCache(ctx, parts)
	if s.has(roleBoot) {
		if err := s.startBoot(ctx, parts); err != nil {
			return err
		}
	}
	if s.has(roleConductor) {
		if s.bootIsOutOfReach() {
			s.log.Warn().Msgf("BMCs and machines are told to boot from %s, which only this host can reach: "+
				"give --listen an IP address without a port, or set --boot-listen or --boot-url", s.media.url)
		}
		if err := s.startConductor(ctx, parts); err != nil {
			return err
		}
	}
	if s.has(roleConductor) || s.has(roleBoot) {
		s.watchBootFiles(ctx, parts)
	}
	if err := s.startWebhook(ctx, parts); err != nil {
		return err
	}
	for _, serve := range serveAPIs {
		parts.Go(serve)
	}
	return nil
}

func (s *Service) tools() steps.Tools {
	return steps.Tools{
		Settings: s.settings, Cache: s.cache, ImageCAFile: s.imageCAFile, Sockets: s.sockets,
		Preparer: pxe.NewPreparer(s.cache, pxe.PreparerConfig{LoaderDir: s.loaderDir}),
	}
}

func (s *Service) startConductor(ctx context.Context, parts *errgroup.Group) error {
	tools, bmcOptions := s.tools(), s.bmcOptions
	bmcOptions.Observe, bmcOptions.Sockets = s.metrics.BMCCalled, s.sockets
	bmcs := registry.Open(bmcOptions)
	tools.BMCs = bmcs
	running, err := conductor.Start(ctx, conductor.Config{
		Store: s.Database.Store, Log: s.log, Name: s.conductorName, Group: s.ConductorGroup, Process: s.process.ID,
		Tools: tools, Budget: s.budget, Observer: s.metrics, Consoles: s.consoleConfig(bmcs),
		LeaseTTL: s.leaseTTL, PowerSyncInterval: s.powerSyncInterval, RestorePower: s.restorePower,
		HistoryRetention: s.historyRetention, MediaRetention: s.mediaRetention, EraseRetention: s.eraseRetention,
		ConsolePorts: socat.Config{Address: s.socatListen, MaxPorts: s.files.consolePorts},
	})
	if err != nil {
		return err
	}
	s.conductor = running
	parts.Go(func() error {
		rollout.New(running.Store, s.Intake).Drive(ctx, s.log) // It uses the conductor's connections, which Stop closes.
		running.Stop()
		return nil
	})
	parts.Go(func() error {
		s.collectSensors(ctx, tools.BMCs)
		return nil
	})
	parts.Go(func() error {
		suspects.ClearRegularly(ctx, s.Database.Store, s.log)
		return nil
	})
	return nil
}

// probeFile knows only the files of its own conductor's nodes: other hosts may have other folders.
func (s *Service) probeFile(ctx context.Context, group, url string) error {
	if !s.has(roleConductor) || !strings.EqualFold(group, s.ConductorGroup) {
		return nil
	}
	return s.cache.Probe(ctx, url)
}

func (s *Service) rolesReady() error {
	if s.conductor == nil {
		return nil
	}
	return s.conductor.Ready()
}

func (s *Service) startBoot(ctx context.Context, parts *errgroup.Group) error {
	records := bootRecords{Store: s.Database.Store, discovery: s.discovery}
	if len(s.settings.DeployKernel) > 0 {
		records.defaultAgent = new(s.tools())
	}
	config := pxe.HandlerConfig{
		Records: records, Revisions: records, Drives: s.Database.Store, Firmware: records,
		Cache: s.cache, BaseURL: s.boot.url, LoaderDir: s.loaderDir, Log: s.log,
		MaxTransfers: s.files.tftp,
	}
	parts.Go(func() error {
		static := staticFolder{s.staticDir, func(name string) bool {
			return s.staticImages == roleBoot || !isImage(name) || isAgentImage(name)
		}}
		handler := s.cache.ServePeers(s.process.Peer.Key, static.behind(pxe.NewHandler(config)))
		return s.boot.serve(ctx, &http.Server{Handler: handler, ReadTimeout: headerTimeout}, s.log)
	})
	if s.media.listener != nil {
		media := config
		media.BaseURL = s.media.url
		parts.Go(func() error {
			static := staticFolder{s.staticDir, func(name string) bool {
				return isMedia(name) || (isImage(name) && (s.staticImages != "none" || isAgentImage(name)))
			}}
			server := &http.Server{Handler: static.behind(pxe.NewHandler(media)), ReadTimeout: headerTimeout}
			return s.media.serve(ctx, server, s.log)
		})
	}
	if missing := pxe.MissingLoaders(s.loaderDir); len(missing) > 0 && (s.tftpListen != "" || s.dhcpInterface != "") {
		s.log.Warn().Msgf("machines that need these boot loaders cannot boot from the network: %s",
			strings.Join(missing, "; "))
	}
	if s.tftpListen != "" {
		conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp", s.tftpListen)
		if err != nil {
			return fmt.Errorf("--tftp-listen: %w", err)
		}
		parts.Go(func() error { return pxe.NewTFTP(config).Serve(ctx, conn) })
	}
	if s.dhcpInterface != "" {
		proxy, err := dhcp.Listen(ctx, dhcp.Config{
			Interface: s.dhcpInterface, Records: config.Records, BaseURL: s.boot.url, TFTPListen: s.tftpListen,
			LoaderDir: s.loaderDir, Discovery: s.discovery, Log: s.log,
		})
		if err != nil {
			return fmt.Errorf("--dhcp-interface: %w", err)
		}
		parts.Go(func() error { return proxy.Serve(ctx) })
	}
	return nil
}
