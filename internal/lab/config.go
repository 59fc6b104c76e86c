package lab

import (
	"cmp"
	"fmt"
	"strings"
)

// commonConfig keeps a host on loopback and away from the machine's own HTCondor, and makes it quick and cheap.
const commonConfig = `
LOCAL_CONFIG_DIR = $(LOCAL_DIR)/config.d
LOCAL_CONFIG_FILE =
USER_CONFIG_FILE =
LOCK = $(LOCAL_DIR)/lock
RUN = $(LOCAL_DIR)/lock
LOCAL_DISK_LOCK_DIR = $(LOCK)
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
CONDOR_HOST = 127.0.0.1
USE_SHARED_PORT = false
UID_DOMAIN = lab
TRUST_DOMAIN = lab
TRUST_UID_DOMAIN = true
FILESYSTEM_DOMAIN = lab
SEC_DEFAULT_ENCRYPTION = OPTIONAL
SEC_DEFAULT_INTEGRITY = OPTIONAL
SEC_PASSWORD_DIRECTORY = $(LOCK)
SEC_TOKEN_DIRECTORY = $(SEC_TOKEN_SYSTEM_DIRECTORY)
# Daemons would take all others on loopback for children of their own master.
SEC_USE_FAMILY_SESSION = false
COLLECTOR_BOOTSTRAP_SSL_CERTIFICATE = false
ALLOW_READ = *
ALLOW_WRITE = *
MAIL = /bin/true
PREEN =
CREATE_CORE_FILES = false
CONDOR_FSYNC = false
MASTER_BACKOFF_CONSTANT = 1
MASTER_BACKOFF_CEILING = 2
MASTER_CHECK_NEW_EXEC_INTERVAL = 0
DEAD_COLLECTOR_MAX_AVOIDANCE_TIME = 1
SHUTDOWN_FAST_TIMEOUT = 20
`

const trustingConfig = `
SEC_DEFAULT_AUTHENTICATION_METHODS = CLAIMTOBE
SEC_CLIENT_AUTHENTICATION_METHODS = CLAIMTOBE
SEC_READ_AUTHENTICATION_METHODS = CLAIMTOBE
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
ALLOW_ADMINISTRATOR = *
`

const tokensConfig = `
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = IDTOKENS
SEC_CLIENT_AUTHENTICATION_METHODS = IDTOKENS
SEC_READ_AUTHENTICATION_METHODS = IDTOKENS
ALLOW_DAEMON = root@* condor@* condor_pool@*
ALLOW_NEGOTIATOR = $(ALLOW_DAEMON)
ALLOW_ADMINISTRATOR = $(ALLOW_DAEMON)
`

const managerConfig = `
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR
COLLECTOR_QUERY_WORKERS = 0
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 1
NEGOTIATOR_MIN_INTERVAL = 1
NEGOTIATOR_UPDATE_INTERVAL = 5
`

const accessConfig = `
DAEMON_LIST = MASTER SCHEDD
SCHEDD_NAME = $(NETWORK_HOSTNAME)@lab
SCHEDD_INTERVAL = 2
SCHEDD_MIN_INTERVAL = 1
PERIODIC_EXPR_INTERVAL = 2
RESERVED_SWAP = 0
`

const executeConfig = `
DAEMON_LIST = MASTER STARTD
UPDATE_INTERVAL = 3
POLLING_INTERVAL = 1
BASE_CGROUP =
RUNBENCHMARKS = false
BENCHMARKS_JOBLIST =
SINGULARITY =
DOCKER =
JAVA =
HIBERNATION_PLUGIN = /bin/true
STARTD_DETECT_GPUS =
MOUNT_UNDER_SCRATCH =
ENABLE_URL_TRANSFERS = false
`

func (h *Host) baseConfig(role string) string {
	p := h.pool
	security := trustingConfig
	if p.tokens {
		security = tokensConfig
	}
	if p.account != nil {
		// Some tools, when root runs them, want an account for HTCondor.
		security += fmt.Sprintf("CONDOR_IDS = %d.%d\n", p.account.Uid, p.account.Gid)
	}
	return fmt.Sprintf("RELEASE_DIR = %s\nLIBEXEC = %s\nLOCAL_DIR = %s\nNETWORK_HOSTNAME = %s\nCOLLECTOR_HOST = %s\nSEC_TOKEN_POOL_SIGNING_KEY_FILE = %s\nSEC_TOKEN_SYSTEM_DIRECTORY = %s\n",
		p.release.prefix, p.release.libexec, h.Dir, h.Name, p.Collector, p.signingKey(), p.tokenDir(Admin)) + commonConfig + security + role
}

func (n Node) config() string {
	cpus := cmp.Or(n.CPUs, 4)
	text := executeConfig + fmt.Sprintf("NUM_CPUS = %d\nMEMORY = %d\n", cpus, cmp.Or(n.MemoryMB, 4000*cpus))
	if n.GPUs > 0 {
		ids := make([]string, n.GPUs)
		for i := range ids {
			ids[i] = fmt.Sprintf("CUDA%d", i)
		}
		text += "MACHINE_RESOURCE_GPUs = " + strings.Join(ids, ", ") + "\n"
	}
	if n.Static {
		return text + "use feature : StaticSlots\n"
	}
	return text + "use feature : PartitionableSlot\n"
}
