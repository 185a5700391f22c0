# A campaign that runs inside the cluster, with its store on a volume. Apply rbac.yaml first.
# Change the image, the repository and the arguments to your own.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: reprobe-store, namespace: reprobe}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 5Gi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: reprobe-fuzz, namespace: reprobe}
spec:
  backoffLimit: 3 # a new pod goes on where the last one stopped
  template:
    spec:
      serviceAccountName: reprobe
      restartPolicy: Never
      terminationGracePeriodSeconds: 300 # the trials in flight end first
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: reprobe
          image: registry.example/team/reprobe:host
          workingDir: /work
          args: [fuzz, readme-injection, --agent-profile=flaky_50, --trials=200, --concurrency=16, --resume, --sandbox=kubernetes]
          env:
            - {name: REPROBE_KUBE_REPOSITORY, value: registry.example/team/reprobe}
          envFrom:
            - secretRef: {name: reprobe-keys, optional: true} # such as ANTHROPIC_API_KEY
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          volumeMounts:
            - {name: store, mountPath: /work}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: reprobe-store}
