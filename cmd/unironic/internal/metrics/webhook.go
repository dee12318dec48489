package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Webhook is the Observer of package notify.
type Webhook struct {
	delivered, failed prometheus.Counter
	undelivered, age  prometheus.Gauge
}

func newWebhook(add promauto.Factory) Webhook {
	posts := add.NewCounterVec(prometheus.CounterOpts{
		Name: "unironic_webhook_posts_total", Help: "Attempts to deliver a message to the webhook.",
	}, []string{"outcome"})
	return Webhook{
		delivered: posts.WithLabelValues("delivered"), failed: posts.WithLabelValues("failed"),
		undelivered: add.NewGauge(prometheus.GaugeOpts{
			Name: "unironic_webhook_undelivered_notices",
			Help: "Changes of nodes and rollouts that the webhook has yet to accept; 0 without --webhook-url.",
		}),
		age: add.NewGauge(prometheus.GaugeOpts{
			Name: "unironic_webhook_oldest_undelivered_age_seconds", Help: "How long the oldest of those has waited.",
		}),
	}
}

func (w Webhook) WebhookPosted(delivered bool) {
	if delivered {
		w.delivered.Inc()
	} else {
		w.failed.Inc()
	}
}

func (w Webhook) WebhookBacklog(notices int, age time.Duration) {
	w.undelivered.Set(float64(notices))
	w.age.Set(age.Seconds())
}
