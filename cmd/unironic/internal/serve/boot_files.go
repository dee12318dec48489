package serve

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/db/model"
	"unironic/internal/sleep"
	"unironic/pxe"
	"unironic/pxe/cache"
)

const (
	// firstLookWait is how long the start waits for the default files. One that takes longer is on its way.
	firstLookWait = time.Second
	// A local file is looked at every localPause. An origin is asked every retryPause until its file is here, and then
	// every originPause.
	localPause   = 500 * time.Millisecond
	retryPause   = 3 * time.Second
	originPause  = time.Minute
	loaderPause  = 3 * time.Second
	longestPause = 5 * time.Minute
)

// bootFiles fetches the default kernels, ramdisks and UEFI boot images ahead, and keeps track of them and of the
// installed loaders. Their absence never stops the start: a downloader or an origin may only be late.
type bootFiles struct {
	tools steps.Tools
	log   zerolog.Logger

	mu    sync.Mutex
	found model.BootFiles
}

// watchBootFiles returns when each file is here, has failed, or is taking its time.
func (s *Service) watchBootFiles(ctx context.Context, parts *errgroup.Group) {
	spawn := func(work func()) {
		parts.Go(func() error {
			work()
			return nil
		})
	}
	b := &bootFiles{tools: s.tools(), log: s.log, found: model.BootFiles{}}
	waiting, cancel := context.WithTimeout(ctx, firstLookWait)
	defer cancel()
	var looks []context.Context
	for _, file := range s.settings.DefaultFiles() {
		look, looked := context.WithCancel(waiting)
		looks = append(looks, look)
		spawn(func() { b.watch(ctx, file, looked) })
	}
	b.warnOfHalfPairs()
	b.lookAtLoaders()
	spawn(func() {
		for sleep.For(ctx, loaderPause) {
			b.lookAtLoaders()
		}
	})
	for _, look := range looks {
		<-look.Done()
	}
	if s.conductor == nil {
		return
	}
	// An outage of the database is in the log already, and the next round tries again.
	_ = s.conductor.ReportBootFiles(ctx, b.report())
	spawn(func() {
		for sleep.For(ctx, localPause/2) {
			_ = s.conductor.ReportBootFiles(ctx, b.report())
		}
	})
}

func (b *bootFiles) report() model.BootFiles {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.found)
}

// watch fetches a file, and again whenever it has changed.
func (b *bootFiles) watch(ctx context.Context, file plan.DefaultFile, looked func()) {
	var seen string
	for first, fetched := true, false; ; first = false {
		began := time.Now()
		version, err := b.tools.Cache.Version(ctx, file.URL)
		switch {
		case err != nil:
			fetched = false
			b.note(ctx, file, "", err)
		case version != seen && !first: // It may still be being written, so it is fetched in the next round.
			fetched = false
			b.note(ctx, file, "", nil)
		case !fetched:
			var arch string
			arch, err = b.tools.Preparer.FetchAhead(ctx, file.URL, file.IsBootImage)
			if fetched = err == nil; version == "" {
				arch = "" // We would not learn that the file has been replaced.
			}
			b.note(ctx, file, arch, err)
		}
		seen = version
		looked()

		pause := localPause
		if plan.IsHTTP(file.URL) && fetched {
			pause = originPause
		} else if plan.IsHTTP(file.URL) {
			pause = retryPause
		}
		if err != nil { // A download that breaks off late is not begun again at once.
			pause = min(max(pause, 10*time.Since(began)), longestPause)
		}
		if !sleep.For(ctx, pause) {
			return
		}
	}
}

func (b *bootFiles) note(ctx context.Context, file plan.DefaultFile, arch string, err error) {
	if ctx.Err() != nil {
		return
	}
	now := model.BootFile{Arch: arch}
	if err != nil {
		now.Problem = err.Error()
		now.Retryable = errors.Is(err, cache.ErrUnavailable) || errors.Is(err, cache.ErrNoRoom)
	}
	// The words of an outage may differ each time, as in a port number.
	switch was, _ := b.replace(file.Name, now); {
	case err != nil && (was.Problem == "" || was.Retryable != now.Retryable):
		b.log.Error().Err(err).Str("flag", file.Name).
			Msg("a default boot file is missing: nodes that need it cannot boot until it is there")
	case err == nil && was.Problem != "":
		b.log.Info().Str("flag", file.Name).Msg("a default boot file that was missing is there now")
	}
	if arch != "" && file.Arch != arch && (file.Arch == pxe.ArchX86 || file.Arch == pxe.ArchARM) {
		b.log.Error().Str("flag", file.Name).Msgf("a default boot file is for %s, and was given for %s", arch, file.Arch)
	}
}

func (b *bootFiles) replace(name string, now model.BootFile) (was model.BootFile, known bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	was, known = b.found[name]
	b.found[name] = now
	return was, known
}

func (b *bootFiles) lookAtLoaders() {
	stateOf := func(err error) model.BootFile {
		if err == nil {
			return model.BootFile{}
		}
		return model.BootFile{Problem: err.Error()}
	}
	b.replace(plan.BIOSLoaders, stateOf(b.tools.Preparer.CheckBIOSLoaders()))
	for _, arch := range []string{pxe.ArchX86, pxe.ArchARM} {
		paths, err := b.tools.Preparer.UEFILoaders(arch)
		was, known := b.replace(plan.UEFILoaders(arch), stateOf(err))
		if known && was == stateOf(err) || b.tools.Bootloader[arch] != "" || b.tools.Bootloader[""] != "" {
			continue
		}
		if err == nil {
			b.log.Info().Str("arch", arch).Strs("loaders", paths).Msg("UEFI boot images are built from these loaders")
		} else if arch == pxe.NormalArch(runtime.GOARCH) || b.tools.DeployKernel[arch] != "" { // Such nodes are likely.
			b.log.Warn().Err(err).Str("arch", arch).Msg("UEFI machines cannot boot from virtual media")
		}
	}
}

// warnOfHalfPairs is for a kernel whose ramdisk may be for another architecture, which its bytes do not tell.
func (b *bootFiles) warnOfHalfPairs() {
	kernels, ramdisks := b.tools.DeployKernel, b.tools.DeployRamdisk
	for _, arch := range slices.Sorted(maps.Keys(kernels)) {
		if len(kernels) > 1 && arch != "" && ramdisks[arch] == "" {
			b.log.Warn().Msgf("--deploy-kernel names a file for %[1]s, and --deploy-ramdisk does not: "+
				"add --deploy-ramdisk %[1]s=URL", arch)
		}
	}
}
