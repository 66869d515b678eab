package rig

import (
	"os"
	"os/exec"
	"syscall"
)

// dropRoot runs a program that refuses root as nobody.
func dropRoot(cmd *exec.Cmd) {
	const nobody = 65534
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}
