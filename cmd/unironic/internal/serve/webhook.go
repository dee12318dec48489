package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"unironic/cmd/unironic/internal/atomicfile"
	"unironic/conductor/notify"
)

// ownWebhookSecretFile, in the data folder, shows the operator the secret that the site made for itself.
const ownWebhookSecretFile = "webhook.secret"

type webhookOptions struct {
	url, secretFile string

	// check sets these. The receiver is nil without a URL, and there are no secrets without a file.
	receiver *notify.Receiver
	secrets  []notify.Secret
}

func (o *webhookOptions) register(flags *pflag.FlagSet) {
	flags.StringVar(&o.url, "webhook-url", "",
		"`URL` that is told when nodes need attention and rollouts pause or end, in any role (default: off)")
	flags.StringVar(&o.secretFile, "webhook-secret-file", "",
		"`FILE` whose secret signs those messages (default: one is made, and written to "+ownWebhookSecretFile+
			" in --data-dir)")
}

func (o *webhookOptions) check(version string) (err error) {
	if o.url == "" {
		if o.secretFile != "" {
			return errors.New("--webhook-secret-file needs --webhook-url")
		}
		return nil
	}
	if o.receiver, err = notify.NewReceiver(o.url, "unironic/"+version); err != nil {
		return fmt.Errorf("--webhook-url: %w", err)
	}
	if o.secretFile == "" {
		return nil
	}
	content, err := os.ReadFile(o.secretFile)
	if err == nil {
		o.secrets, err = notify.ParseSecrets(string(content))
	}
	if err != nil {
		return fmt.Errorf("--webhook-secret-file: %w", err)
	}
	return nil
}

// startWebhook comes after the conductor has registered, or the first look would find every node without one.
func (s *Service) startWebhook(ctx context.Context, parts *errgroup.Group) (err error) {
	if s.webhook.receiver == nil {
		return nil
	}
	// The requests' pool serves this, so that plans never wait for its connection.
	config := notify.Config{
		Store: s.Database.Store, Receiver: s.webhook.receiver, Secrets: s.webhook.secrets, Observer: s.metrics.Webhook,
		Log: s.log,
	}
	if s.publicURL != "" {
		config.DashboardURL = s.publicURL + "/unironic"
	}
	if config.Secrets == nil {
		if config.Secrets, err = s.ownWebhookSecret(ctx); err != nil {
			return fmt.Errorf("get the secret that signs the webhook's messages: %w; or give --webhook-secret-file", err)
		}
	}
	notifier, err := notify.Open(ctx, config)
	if err != nil {
		return err
	}
	s.log.Info().Msgf("telling the webhook at %s of nodes that need attention, and of rollouts", config.Receiver.Host())
	parts.Go(func() error {
		notifier.Run(ctx)
		return nil
	})
	return nil
}

// ownWebhookSecret is kept in the database, so that all processes sign alike. The file is only a copy.
func (s *Service) ownWebhookSecret(ctx context.Context) ([]notify.Secret, error) {
	secret, err := s.Database.WebhookSecret(ctx, notify.NewSecret())
	if err != nil {
		return nil, err
	}
	if path, err := s.showWebhookSecret(secret); err != nil {
		s.log.Warn().Err(err).Msg("the webhook's messages are signed, but the secret that verifies them could not be " +
			"written down; give --webhook-secret-file, or a --data-dir that can be written")
	} else {
		s.log.Info().Str("file", path).Msg("the webhook's receiver can verify its messages with this file")
	}
	return notify.ParseSecrets(secret)
}

func (s *Service) showWebhookSecret(secret string) (path string, err error) {
	folder, err := s.Storage.Folder()
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return "", err
	}
	path = filepath.Join(folder, ownWebhookSecretFile)
	return path, atomicfile.Replace(path, func(file io.Writer) error {
		_, err := fmt.Fprintln(file, secret)
		return err
	})
}
