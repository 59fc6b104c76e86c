package history

import (
	"bytes"
	"encoding/binary"
)

// attr is one of the attributes that runs are made from.
type attr uint8

const (
	unwanted attr = iota
	globalJobID
	clusterID
	procID
	qDate
	owner
	user
	universe
	jobStatus
	gsGroup
	gsTier
	gsWalltime
	batchRuntime
	maxRuntime
	acctGroup
	accountingGroup
	acctGroupUser
	machine
	remoteHost
	lastRemoteHost
	allRemoteHosts
	lastMatch
	routedTo
	nodeOwner
	nodeCPUs
	nodeMemory
	nodeGPUs
	slotCPUs
	slotMemory
	slotGPUs
	provisionedCPUs
	provisionedMemory
	provisionedGPUs
	requestCPUs
	requestMemory
	requestGPUs
	imageSize
	memoryUsage
	residentSetSize
	maxHosts
	firstStart
	previousStart
	currentStart
	executing
	activationDuration
	jobStarts
	shadowStarts
	epochWriteDate
	epochAdType
	completionDate
	enteredStatus
	wallClock
	lastWallClock
	leaseRenewal
	leaseDuration
	reconnectAttempt
	disconnectedDate
	completions
	vacateTime
	vacateCode
	holdCode
	exitCode
	exitBySignal
	exitSignal
	gsPreemptible
	lastCheckpoint
	nodeScore
	userCPU
	systemCPU
	allUserCPU
	allSystemCPU
	attrCount
)

var attrNames = [attrCount]string{
	globalJobID: "GlobalJobId", clusterID: "ClusterId", procID: "ProcId", qDate: "QDate", owner: "Owner", user: "User",
	universe: "JobUniverse", jobStatus: "JobStatus",
	gsGroup: "GsGroup", gsTier: "GsTier", gsWalltime: "GsWalltime", batchRuntime: "BatchRuntime", maxRuntime: "MaxRuntime",
	acctGroup: "AcctGroup", accountingGroup: "AccountingGroup", acctGroupUser: "AcctGroupUser",
	machine: "MachineAttrMachine0", remoteHost: "RemoteHost", lastRemoteHost: "LastRemoteHost", nodeOwner: "MachineAttrGsOwner0",
	allRemoteHosts: "AllRemoteHosts", lastMatch: "LastMatchTime", routedTo: "RoutedToJobId",
	nodeCPUs: "MachineAttrTotalCpus0", nodeMemory: "MachineAttrTotalMemory0", nodeGPUs: "MachineAttrTotalGPUs0",
	slotCPUs: "MachineAttrCpus0", slotMemory: "MachineAttrMemory0", slotGPUs: "MachineAttrGPUs0",
	provisionedCPUs: "CpusProvisioned", provisionedMemory: "MemoryProvisioned", provisionedGPUs: "GpusProvisioned",
	requestCPUs: "RequestCpus", requestMemory: "RequestMemory", requestGPUs: "RequestGPUs",
	imageSize: "ImageSize", memoryUsage: "MemoryUsage", residentSetSize: "ResidentSetSize", maxHosts: "MaxHosts",
	firstStart: "JobStartDate", previousStart: "JobLastStartDate", currentStart: "JobCurrentStartDate", executing: "JobCurrentStartExecutingDate",
	activationDuration: "ActivationDuration", jobStarts: "NumJobStarts", shadowStarts: "NumShadowStarts",
	epochWriteDate: "EpochWriteDate", epochAdType: "EpochAdType", completionDate: "CompletionDate",
	enteredStatus: "EnteredCurrentStatus", wallClock: "RemoteWallClockTime", lastWallClock: "LastRemoteWallClockTime",
	leaseRenewal: "LastJobLeaseRenewal", leaseDuration: "JobLeaseDuration", reconnectAttempt: "JobCurrentReconnectAttempt",
	disconnectedDate: "JobDisconnectedDate", completions: "NumJobCompletions",
	vacateTime: "LastVacateTime", vacateCode: "VacateReasonCode", holdCode: "HoldReasonCode",
	exitCode: "ExitCode", exitBySignal: "ExitBySignal", exitSignal: "ExitSignal",
	gsPreemptible: "GsPreemptible", lastCheckpoint: "JobLastCheckpointTime",
	nodeScore: "MachineAttrGsScore0", userCPU: "RemoteUserCpu", systemCPU: "RemoteSysCpu",
	allUserCPU: "CumulativeRemoteUserCpu", allSystemCPU: "CumulativeRemoteSysCpu",
}

// nameIndex finds an attribute by its name, in any case. Most lines of an ad are of no use to us,
// so mayBegin turns them away by their first four bytes.
type nameIndex struct {
	prefixes [1 << 12]bool
	slots    [1 << 10]attr
}

var wanted = func() (x nameIndex) {
	for a := unwanted + 1; a < attrCount; a++ {
		name := []byte(attrNames[a])
		x.prefixes[prefixHash(name)] = true
		slot := nameHash(name)
		for x.slots[slot] != unwanted {
			slot = (slot + 1) % uint32(len(x.slots))
		}
		x.slots[slot] = a
	}
	return x
}()

const (
	shortestName = 4
	lowerCase    = 0x20202020
	goldenRatio  = 0x9e3779b1
)

func prefixHash(name []byte) uint32 {
	return (binary.LittleEndian.Uint32(name) | lowerCase) * goldenRatio >> 20
}

func nameHash(name []byte) uint32 {
	tail := binary.LittleEndian.Uint32(name[len(name)-shortestName:]) | lowerCase
	return (tail + prefixHash(name)<<5 + uint32(len(name))) * goldenRatio >> 22
}

func (x *nameIndex) mayBegin(line []byte) bool { return x.prefixes[prefixHash(line)] }

func (x *nameIndex) find(name []byte) attr {
	if len(name) < shortestName {
		return unwanted
	}
	for slot := nameHash(name); ; slot = (slot + 1) % uint32(len(x.slots)) {
		a := x.slots[slot]
		if known := attrNames[a]; a == unwanted ||
			len(known) == len(name) && (known == string(name) || bytes.EqualFold([]byte(known), name)) {
			return a
		}
	}
}

// cutAssignment splits "Name = value". The value keeps its surrounding space.
func cutAssignment(line []byte) (name, value []byte) {
	at := bytes.IndexByte(line, '=')
	if at < 0 {
		return nil, nil
	}
	name, value = line[:at], line[at+1:]
	for len(name) > 0 && name[len(name)-1] <= ' ' {
		name = name[:len(name)-1]
	}
	return name, value
}
