// In the page: pose the model at each of a job's moments, and draw its eyes at some of them.

import * as THREE from "three";
import { RoomEnvironment } from "three/addons/environments/RoomEnvironment.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const [WIDTH, HEIGHT] = [400, 220];

export async function play({ moments, views }) {
  const { scene, animations } = await new GLTFLoader().loadAsync("/model.glb");
  const mixer = new THREE.AnimationMixer(scene);

  function pose([name, seconds]) {
    mixer.stopAllAction();
    if (name) {
      const action = mixer.clipAction(THREE.AnimationClip.findByName(animations, name));
      action.setLoop(THREE.LoopOnce).play().clampWhenFinished = true;
      mixer.setTime(seconds);
    }
    scene.updateMatrixWorld(true);
  }

  const clouds = moments.map((moment) => (pose(moment), verticesOf(scene)));
  const clips = Object.fromEntries(animations.map((clip) => [clip.name, clip.duration]));
  return { clips, clouds, picture: views.length ? draw(scene, views, pose) : null };
}

function draw(scene, views, pose) {
  const renderer = new THREE.WebGLRenderer({ antialias: true, preserveDrawingBuffer: true });
  renderer.setSize(WIDTH * views.length, HEIGHT);
  renderer.setScissorTest(true);
  renderer.toneMapping = THREE.NeutralToneMapping;
  const lights = new THREE.PMREMGenerator(renderer);
  const stage = new THREE.Scene().add(scene);
  stage.environment = lights.fromScene(new RoomEnvironment(), 0, 0.1, 100, { size: 64 }).texture;
  stage.environmentIntensity = 0.6;
  scene.traverse((node) => (node.frustumCulled = false));
  views.forEach(({ moment, from, at }, index) => {
    pose(moment);
    const away = new THREE.Vector3(...from).distanceTo(new THREE.Vector3(...at));
    const camera = new THREE.PerspectiveCamera(12, WIDTH / HEIGHT, away / 3, away * 3);
    camera.position.set(...from);
    camera.lookAt(...at);
    renderer.setViewport(index * WIDTH, 0, WIDTH, HEIGHT);
    renderer.setScissor(index * WIDTH, 0, WIDTH, HEIGHT);
    renderer.render(stage, camera);
  });
  return renderer.domElement.toDataURL();
}

/** Every vertex in the world, morphed and skinned, as float32 in base64. */
function verticesOf(scene) {
  const [numbers, point] = [[], new THREE.Vector3()];
  scene.traverse((mesh) => {
    for (let index = 0; mesh.isMesh && index < mesh.geometry.attributes.position.count; index++) {
      numbers.push(...mesh.getVertexPosition(index, point).applyMatrix4(mesh.matrixWorld));
    }
  });
  return new Uint8Array(new Float32Array(numbers).buffer).toBase64();
}
