//go:build !linux

package rig

import "os/exec"

func dropRoot(*exec.Cmd) {}
