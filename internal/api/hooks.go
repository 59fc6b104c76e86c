package api

import "net/http"

// MaxHookBody has room for an alert of 1.6 kB for each of 10,000 nodes.
const MaxHookBody = 16 << 20

// The monitors' routes.
var (
	AlertmanagerHook = declareHook("alertmanager", "Take in a webhook message of Alertmanager or Grafana")
	ZabbixHook       = declareHook("zabbix", "Take in an event from groupshare's Zabbix media type")
	JSONHook         = declareHook("json", "Take in an alert, or a list of them, with node, check, status (firing or resolved), and optionally severity, message, labels, time and ttl_seconds")
	NagiosHook       = declareHook("nagios", "Take in alerts from `groupshare hook nagios`, in the format of /hooks/json")
	IcingaHook       = declareHook("icinga", "Take in alerts from `groupshare hook icinga`, in the format of /hooks/json")
	NHCHook          = declareHook("nhc", "Take in alerts from `groupshare hook nhc`, in the format of /hooks/json")

	AlertmanagerHookByPut = Declare[HookMessage, HookReceipt](http.MethodPut, "/hooks/alertmanager", Monitors, "The same as POST, for a Grafana that is set to PUT").WithMaxBody(MaxHookBody)
)

// Hook is a monitor's route.
type Hook = Endpoint[HookMessage, HookReceipt]

func declareHook(kind, summary string) Hook {
	return Declare[HookMessage, HookReceipt](http.MethodPost, "/hooks/"+kind, Monitors, summary).WithMaxBody(MaxHookBody)
}

// HookMessage is what a monitor sends.
type HookMessage struct {
	Sender string `json:"-" query:"sender" doc:"Tells monitors of one kind apart, so that neither clears the other's cordons"`
	Body   []byte `json:"-" body:"raw"`
}

// HookReceipt says what became of a message's alerts. Each is counted once.
type HookReceipt struct {
	Cordoned  int `json:"cordoned" doc:"Problems whose cordon is in force"`
	Waiting   int `json:"waiting" doc:"Problems whose cordon waits for a limit or an admin"`
	Resolved  int `json:"resolved" doc:"Problems that ended"`
	Ignored   int `json:"ignored" doc:"Late alerts, those that no rule acts on, and ends of problems that had no cordon"`
	Unknown   int `json:"unknown" doc:"Alerts for nodes that no group has in the pool"`
	Truncated int `json:"truncated,omitempty" doc:"Further alerts, which the monitor says that it left out"`
}
