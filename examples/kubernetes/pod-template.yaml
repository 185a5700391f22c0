# For --kube-pod-template. Leave out what you do not need.
apiVersion: v1
kind: Pod
metadata:
  labels: {team: appsec}
spec:
  nodeSelector: {pool: agent-tests}
  tolerations:
    - {key: agent-tests, operator: Exists, effect: NoSchedule}
  imagePullSecrets:
    - name: registry-login
  containers:
    - name: sandbox
      resources:
        requests: {cpu: 250m}
