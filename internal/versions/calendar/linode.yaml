title: LKE
aliases: [lke, akamai]
follows: upstream
at_end: Kubernetes stops patching it, and LKE is likely to withdraw it
